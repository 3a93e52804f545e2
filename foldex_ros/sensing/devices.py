"""The cameras that we drive ourselves. Any call here may hang, so each has its own process."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from foldex_ros.config.cell import CameraConfig
from foldex_ros.errors import FoldexError
from foldex_ros.geometry import Pixels


@dataclass(frozen=True)
class Shot:
    pixels: Pixels
    encoding: str
    device_s: float
    domain: str


class RealSense:
    def __init__(self, config: CameraConfig, folder: Path) -> None:
        try:
            import pyrealsense2 as rs
        except ImportError as error:
            remedy = "Install the `realsense` extra, and the system's libusb-1.0"
            raise FoldexError(f"cannot load pyrealsense2 ({error}). {remedy}") from None
        wanted, self._pipeline = rs.config(), rs.pipeline()
        if config.device:
            wanted.enable_device_from_file(str(folder / config.device), repeat_playback=True)
        else:
            wanted.enable_device(str(config.serial))
        size = config.width, config.height
        wanted.enable_stream(rs.stream.color, *size, rs.format.rgb8, round(config.rate_hz))
        profile = self._pipeline.start(wanted)
        stream = profile.get_stream(rs.stream.color).as_video_stream_profile()
        self.intrinsics: Any = stream.get_intrinsics()
        if not config.device:
            _lock(rs, profile.get_device(), config)

    def read(self) -> Shot:
        frame = self._pipeline.wait_for_frames().get_color_frame()
        domain = str(frame.get_frame_timestamp_domain()).rpartition(".")[2]
        return Shot(np.asarray(frame.get_data()), "rgb8", frame.get_timestamp() / 1000, domain)


def _lock(rs: Any, device: Any, config: CameraConfig) -> None:
    """A D405 has no colour sensor: its depth sensor gives the colour, and holds the options."""
    sensor = next(
        each
        for each in device.query_sensors()
        if any(profile.stream_type() == rs.stream.color for profile in each.get_stream_profiles())
    )
    if sensor.supports(rs.option.auto_exposure_priority):  # Or dim light would lower the rate.
        sensor.set_option(rs.option.auto_exposure_priority, 0)
    # A depth sensor counts exposure in microseconds, and a colour sensor in hundreds of them.
    unit_s = 1e-6 if sensor.is_depth_sensor() else 1e-4
    exposure = config.exposure_s and round(config.exposure_s / unit_s)
    for automatic, option, value in (
        (rs.option.enable_auto_exposure, rs.option.exposure, exposure),
        (rs.option.enable_auto_white_balance, rs.option.white_balance, config.white_balance_k),
    ):
        if sensor.supports(automatic):  # The camera remembers an earlier lock.
            sensor.set_option(automatic, not value)
        if value:
            sensor.set_option(option, value)


class UsbCamera:
    intrinsics = None

    def __init__(self, config: CameraConfig, folder: Path) -> None:
        self._capture = capture = cv2.VideoCapture(
            str(folder / (config.device or "")), cv2.CAP_V4L2
        )
        if not capture.isOpened():
            raise FoldexError(f"cannot open {config.device}. Check its path, and the `video` group")
        # Uncompressed, a few cameras would fill a USB bus.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)
        capture.set(cv2.CAP_PROP_FPS, config.rate_hz)
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)
        # V4L2's manual exposure is mode 1, in hundreds of microseconds.
        exposure = config.exposure_s and round(config.exposure_s * 1e4)
        for key, automatic, modes, option, value in (
            ("exposure_s", cv2.CAP_PROP_AUTO_EXPOSURE, (3, 1), cv2.CAP_PROP_EXPOSURE, exposure),
            (
                "white_balance_k",
                cv2.CAP_PROP_AUTO_WB,
                (1, 0),
                cv2.CAP_PROP_WB_TEMPERATURE,
                config.white_balance_k,
            ),
        ):
            capture.set(automatic, modes[bool(value)])
            if value and not capture.set(option, value):
                raise FoldexError(f"{config.device} refuses that {key}. Change or remove it")

    def read(self) -> Shot:
        arrived, pixels = self._capture.read()
        if not arrived:
            raise FoldexError("it gives no frame. Check its cable")
        # The kernel stamps each buffer on the monotonic clock.
        age_s = time.monotonic() - self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        device_s = time.time() - (age_s if 0 <= age_s < 10 else 0)
        return Shot(np.asarray(pixels, np.uint8), "bgr8", device_s, "system_time")
