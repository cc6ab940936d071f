"""A study is a list of settings for the one runner, and a report that compares them."""
