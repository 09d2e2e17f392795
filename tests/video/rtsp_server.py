"""Serves an H.264 or HEVC test picture over RTSP on loopback, to me:s3cret, and prints the port. It needs GStreamer."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
plain = (
    "videotestsrc is-live=true pattern=solid-color foreground-color=0xffc8285a"
    " ! video/x-raw,format=I420,width=96,height=64,framerate=50/1"
)
pictures = sys.argv[2] if len(sys.argv) > 2 else plain  # a GStreamer description of raw video
encoders = {
    "h264": "x264enc tune=zerolatency key-int-max=5 ! rtph264pay",
    "hevc": "x265enc speed-preset=ultrafast key-int-max=10 option-string=rc-lookahead=4 ! rtph265pay",  # with B-frames
}
factory.set_launch(f"{pictures} ! {encoders[sys.argv[3] if len(sys.argv) > 3 else 'h264']} name=pay0 config-interval=1")
factory.add_role_from_structure(
    Gst.Structure.new_from_string("viewer, media.factory.access=true, media.factory.construct=true")
)
token = GstRtspServer.RTSPToken()
token.set_string("media.factory.role", "viewer")
auth = GstRtspServer.RTSPAuth()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("me", "s3cret"), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.set_auth(auth)
server.get_mount_points().add_factory("/camera", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
