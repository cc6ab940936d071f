"""Which files are recordings, by their names."""

MEDIA = (
    r"\.(?:wave?|w64|bwf|rf64|flac|mp[234]|m4[abv]|mov|mk[av]|avi|og[gav]|opus|web[am]|aac|e?ac3|aif[fc]?|au|caf|wv|ape"
    r"|wm[av]|asf|flv|m2?ts|ts|mpe?g|vob|amr|awb|3g[2ap]p?|sph|ds[2s]|dvf|msv|gsm|spx|ra|rm|mxf|vox)"
)
# FFmpeg reads only some of what dictaphones and telephones write under these: no DS2, and no AMR with gaps (DTX).
PARTLY_SUPPORTED = r"\.(?:ds[2s]|dvf|msv|amr|awb|3g[2ap]p?|gsm|ra|rm|mxf|vox)"
