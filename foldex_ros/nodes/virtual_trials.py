"""One recorded trial on the virtual clock, in whichever process is given it."""

import shutil
import time
from copy import deepcopy
from pathlib import Path
from typing import Any

from foldex_ros.config.campaign import Campaign
from foldex_ros.config.setup import Setup
from foldex_ros.errors import FoldexError
from foldex_ros.evaluation.book import Book, Event, Record
from foldex_ros.evaluation.conduct import MAX_VOIDS, Conductor
from foldex_ros.graph.station import Station
from foldex_ros.graph.virtual import VirtualBus
from foldex_ros.messages import REFUSED, SECOND_NS, Episode, Trial
from foldex_ros.nodes.recorder import connect_recorder
from foldex_ros.sim.virtual_cell import VirtualCell


def run_trial(setup: Setup, delays_s: tuple[float, float], bags: Path, trial: Trial) -> Episode:
    """Its clock starts at the present, so that its bag has a true date and a new name."""
    bus = VirtualBus(int(time.time()) * SECOND_NS)
    cell = VirtualCell(setup, *delays_s, bus=bus, recording=(connect_recorder, bags))
    cell.await_start()
    if (episode := cell.perform(trial)).termination == REFUSED:
        raise FoldexError(episode.detail)
    return episode


def run_virtually(
    campaign: Campaign, protocol: dict[str, Any], bags: Path, record: Record
) -> tuple[list[Event], str]:
    """Return its events, and why the campaign must stop, if it must.

    The cell is new, so a trial does not depend on those before it. One that was killed on its way
    has left nothing in the ledger, and is simply run again.
    """
    slot, config, book = record.slot, campaign.config, Book(protocol, [])
    book.records[slot.number] = record = deepcopy(record)
    for attempt in range(1, MAX_VOIDS + 2) if not record.episode else ():
        number = len(record.voids) + record.under_way + attempt
        shutil.rmtree(bags / f"{slot.number:05}_{number}", ignore_errors=True)
    try:
        latency_ms = slot.condition.get("latency_ms", config.latency_ms)
        latency_ms += protocol.get("measured_ms", {}).get(slot.policy, 0)
        setup, delays_s = (
            campaign.setup(slot.cell, slot.condition),
            (latency_ms / 1000, config.jitter_ms / 1000),
        )
        cell = VirtualCell(setup, *delays_s, recording=(connect_recorder, bags))
        Conductor(book, Station(cell.bus, cell.bus.run, cell.perform), bags, False, "").complete(
            slot.number
        )
    except FoldexError as error:
        return book.events, str(error)
    return book.events, ""
