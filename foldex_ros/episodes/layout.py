"""The topics of a bag. No driver and no node listens under /recorded, so playback moves nothing."""

FORMAT_VERSION = 1

EPISODE = "/recorded/episode"
PROVENANCE = "/recorded/provenance"
JOINT_STATES = "/recorded/joint_states"
CHUNKS = "/recorded/chunks"
CLEAN_CHUNKS = "/recorded/clean_chunks"
TELEOP = "/recorded/teleop"
TELEOP_STATUS = "/recorded/teleop_status"
ADAPTER = "/recorded/adapter"
SENSORS = "/recorded/sensors"
GRANT = "/recorded/grant"
EVENTS = "/recorded/events"
STATE = "/recorded/state"
VERDICT = "/recorded/verdict"
CLOTH = "/recorded/cloth"
THINGS = "/recorded/things"

IMAGE, JPEG = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def images(camera: str) -> str:
    return f"{raw_images(camera)}/compressed"


def raw_images(camera: str) -> str:
    return f"/recorded/cameras/{camera}/image"


def camera_info(camera: str) -> str:
    return f"/recorded/cameras/{camera}/camera_info"


def joint_states(arm: str) -> str:
    """For an arm with topics of its own."""
    return f"{JOINT_STATES}/{arm}"


def commands(arm: str) -> str:
    return f"/recorded/commands/{arm}"
