"""What one server accepts. docs/hosting.md lists these for users."""

MEGABYTE = 2**20

# One request
MAX_UPLOAD_MEGABYTES = 500
MAX_DASHBOARD_UPLOAD_MEGABYTES = 2000
MAX_LANDMARKS_MEGABYTES = 16
MAX_LANDMARKS_VALUES = 2_500_000  # JSON values; a landmark is four, in 30 bytes or more
MAX_REQUEST_MEGABYTES = 40  # any other request: mostly a visitor's taught signs, sent with an upload
MAX_JSON_VALUES = 200_000  # in such a request, or a message on a socket; parsed, "[]," takes forty times its length
MAX_VIDEO_MINUTES = 15
MAX_VIDEO_FRAMES = MAX_VIDEO_MINUTES * 60 * 60

# One socket
MAX_MESSAGE_MEGABYTES = 3  # the longest taught sign is 2
MAX_LANDMARKS_BYTES = 200_000  # Holistic's whole result, face and all, is about 60,000
MAX_FRAME_BYTES = 1_000_000
MAX_FRAME_MEGAPIXELS = 2.1  # 1080p
MAX_FRAMES_PER_SECOND = 60
IDLE_SECONDS = 120

# Everybody together
MAX_UPLOADS_AT_ONCE = 8
MAX_WAITING_UPLOADS = 32
MAX_WAITING_UPLOAD_MEGABYTES = 5000  # on disk
READING_MEGABYTES = 600  # of memory, for the uploads being read; one that needs more is read alone
REQUESTS_MEGABYTES = 80  # of the bodies that are held in memory
TAUGHT_MEGABYTES = 160  # of the signs that visitors have loaded over their sockets
MAX_VISITORS = 96
MAX_CAMERAS = 32  # the visitors who send pictures, not landmarks
MAX_SOCKETS = 160  # with the dashboard's, and those being turned away


def json_values(content: bytes) -> int:
    """The most that this much JSON can hold, found without parsing it."""
    return sum(map(content.count, b",[{"))
