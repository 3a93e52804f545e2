"""The task file: things that move, and the skills that one arm is to perform on them."""

from typing import Annotated, Literal

from pydantic import Field

from foldex_ros.config.catalogue import Colour, Length, Offset
from foldex_ros.config.reading import Name, Number, Positive, Schema, Text, Version, at_most

Pattern = Literal[
    "translation",
    "spin",
    "orbit",
    "free_fall",
    "slide",
    "impact_deflection",
    "contact_transition",
    "stop_and_go",
    "oscillation",
    "guided_redirection",
    "wander",
]
NEEDS: dict[Pattern, tuple[str, ...]] = {
    "translation": ("speed",),
    "spin": ("rate_deg_s",),
    "orbit": ("rate_deg_s", "radius_m"),
    "free_fall": ("speed", "distance_m"),
    "slide": ("speed", "distance_m", "end_speed"),
    "impact_deflection": ("speed", "distance_m", "turn_deg", "end_speed"),
    "contact_transition": ("speed", "distance_m", "end_speed"),
    "stop_and_go": ("speed", "distance_m", "pause_s"),
    "oscillation": ("speed", "distance_m"),
    "guided_redirection": ("speed", "distance_m", "radius_m", "turn_deg"),
    "wander": ("speed", "radius_m"),
}
VERBS = ("pick", "place", "press", "follow", "catch")
SIZES_M = {
    "box": (0.04, 0.04, 0.04),
    "cylinder": (0.04, 0.04, 0.05),
    "ball": (0.035, 0.035, 0.035),
    "button": (0.05, 0.05, 0.02),
    "plate": (0.11, 0.11, 0.01),
    "tray": (0.11, 0.11, 0.02),
    "cup": (0.07, 0.07, 0.045),
    "bin": (0.16, 0.13, 0.05),
}
HOLLOW = ("tray", "cup", "bin")
WALL_M, WIDEST_GRASP_M = 0.005, 0.07
_Speed = Annotated[Number, at_most(2, "It is over 2: give it in metres a second")]
_Degrees = Annotated[Number, at_most(360, "It is over a turn")]
_Multiples = tuple[Annotated[Number, Field(ge=0.1, le=5)], ...]


class Motion(Schema):
    pattern: Pattern = Field(description="Each takes [its own keys](tasks.md#patterns).")
    heading_deg: _Degrees = Field(0, description="Where it sets off: 0 is +x, and 90 is +y.")
    speed: _Speed | None = Field(None, ge=0.005, description="Its speed at first, up to 2 m/s.")
    end_speed: _Speed | None = Field(None, ge=0, description="Its speed after the change.")
    distance_m: Length | None = Field(None, description="How far it goes until a change.")
    radius_m: Length | None = Field(None, description="That of a circle, a bend or a region.")
    turn_deg: _Degrees | None = Field(None, description="The change of heading, anticlockwise.")
    rate_deg_s: _Degrees | None = Field(None, description="How fast it turns, anticlockwise.")
    pause_s: Positive | None = Field(None, le=60, description="How long each stop lasts.")


class Thing(Schema):
    shape: Literal["box", "cylinder", "ball", "button", "plate", "tray", "cup", "bin"] | None = (
        Field(None, description="For a prop. Without it, this is the trial's object.")
    )
    size_m: tuple[Length, Length, Length] | None = Field(
        None,
        description="A prop's length, width and height. By default: "
        + ", ".join(f"{shape} {list(size)}" for shape, size in SIZES_M.items())
        + ".",
    )
    colour: Colour | None = Field(None, description="A prop's. By default, slate blue.")
    at: tuple[Offset, Offset] = Field(
        description="Where it starts, or an orbit's centre: x and y, within 0.8 m."
    )
    height_m: Offset = Field(0, ge=0, description="How high its underside starts.")
    yaw_deg: _Degrees = Field(0, description="The direction of its length, at first.")
    scatter_m: Number = Field(0.015, ge=0, le=0.2, description="The seed moves it by up to ± this.")
    scatter_deg: Number = Field(15, ge=0, le=180, description="And turns it by up to ± this.")
    motion: Motion | None = Field(None, description="Without one, it stands still.")
    behind_s: Number = Field(0, ge=-120, le=120, description="It is this late along its path.")
    carrier: Literal["belt", "ramp", "rail", "turntable", "hand", "cart", "hoist"] | None = Field(
        None, description="What is seen to move it."
    )


class Skill(Schema):
    pick: Name | None = Field(None, description="Grasp this thing, and lift it.")
    place: Name | None = Field(None, description="Put what was picked on this thing, or in it.")
    press: Name | None = Field(None, description="Touch its top with the gripper shut.")
    follow: Name | None = Field(None, description="Stay over it, for `seconds`.")
    catch: Name | None = Field(None, description="Have it fall into what was picked.")
    seconds: Positive | None = Field(None, le=60, description="For `follow`.")

    @property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb))

    @property
    def thing(self) -> str:
        return getattr(self, self.verb)


class MovingTask(Schema):
    version: Version = Field(description="The format's version: 1.")
    name: Name = Field(description="Recorded with each episode.")
    family: Text = Field(description="One of the catalogue's scenes. Results are grouped by it.")
    horizon: Literal["short", "long"] = Field(description="Likewise. The gate checks it.")
    instruction: Text = Field(description="What the policy is told. `{category}` is filled in.")
    objects: tuple[Text, ...] = Field(
        min_length=1, description="The catalogue's, by name or pattern. The seed chooses one."
    )
    speeds: _Multiples = Field(
        (0.8, 1, 1.2),
        min_length=1,
        description="Multiples of all speeds, from 0.1 to 5. The seed chooses one.",
    )
    held_out_speeds: _Multiples = Field(
        (), description="For the speed shift. By default, 0.6 of the least and 1.3 of the most."
    )
    scatter_s: Number = Field(
        0.4, ge=0, le=10, description="The seed moves all things along their paths by ± this."
    )
    time_limit_s: Positive = Field(le=120, description="The trial ends when this runs out.")
    things: dict[Name, Thing] = Field(
        min_length=1,
        max_length=12,
        description="Up to 12, by name. One must move, and one have no shape.",
    )
    skills: tuple[Skill, ...] = Field(min_length=1, max_length=24, description="In order.")

    @property
    def shifted_speeds(self) -> tuple[float, ...]:
        ends = 0.6 * min(self.speeds), 1.3 * max(self.speeds)
        return self.held_out_speeds or tuple(round(each, 3) for each in ends)

    @property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys(t.motion.pattern for t in self.things.values() if t.motion))

    def stage(self, done: int) -> str:
        """Name the skill that comes after so many, or else the last."""
        skill = self.skills[index := min(done, len(self.skills) - 1)]
        return f"{index + 1}. {skill.verb} {skill.thing}"
