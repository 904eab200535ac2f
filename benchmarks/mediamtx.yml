# An RTSP server on loopback, for live.py and the tests of live sources. They fill in the blanks.
rtspAddress: 127.0.0.1:$port
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - user: me
    pass: $password
    permissions: [{ action: publish }, { action: read }]
paths:
  camera:
