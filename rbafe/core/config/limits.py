"""The largest input that we accept. Each limit lies well above real use; docs/your-data.md lists them."""

MIN_SECONDS = 1.0  # of audio kept from one recording
MAX_HOURS = 6  # of one audio file
MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 768_000

MAX_ROWS = 200_000  # in a manifest, a label file or a file of turns
MAX_COLUMNS = 2_000
MAX_TABLE_BYTES = 64 * 2**20
MAX_WORKBOOK_BYTES = 256 * 2**20  # an .xlsx file, unpacked

MAX_MEMBER_BYTES = 2**30  # one file inside an archive, unpacked
MAX_ARCHIVE_BYTES = 16 * 2**30  # what is unpacked from a tar archive on the way to one file
MAX_ARCHIVE_MEMBERS = 10_000

MAX_YAML_BYTES = 2**20
