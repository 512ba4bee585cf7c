"""Pictures and videos as upright RGB frames. The content decides which a file is, never its name."""

from handspan.media.frames import Frame, Pixels
from handspan.media.pictures import is_picture, read_picture
from handspan.media.video import read_video, stated_duration

__all__ = ["Frame", "Pixels", "is_picture", "read_picture", "read_video", "stated_duration"]
