"""The BERT + DeiT dementia detector."""
