"""Lay out one city in the current Blender scene. Its street runs along Y, through the origin."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..data.physical_sky import fractal
from . import furniture, materials, props, structures, vehicles
from .materials import Materials
from .mesh import Mesh, grid_quads
from .terrain import Terrain

EXTENT = 75.0  # metres from the origin that hold detail
SLOPED = 0.28  # the share of cities that are not level


@dataclass(frozen=True)
class District:
    odds: float
    grounds: tuple[str, ...]
    road: float  # the chance of a road
    setback: tuple[float, float]  # metres from the kerb to the buildings
    floors: tuple[int, int]
    built: float  # the share of plots with a building
    trees: tuple[int, int]
    urban: float  # how many cars, people and street things, against a busy street


DISTRICTS = {
    "street": District(0.23, ("paving",), 1, (1.5, 7), (2, 7), 0.92, (0, 40), 1),
    "alley": District(0.06, ("paving",), 0, (1.5, 4), (2, 5), 1, (0, 5), 0.6),
    "suburb": District(0.2, ("grass", "grass", "soil"), 1, (4, 13), (1, 3), 0.65, (30, 130), 0.5),
    "square": District(0.17, ("paving", "paving", "road"), 0.3, (14, 40), (1, 7), 0.85, (0, 50), 1.3),
    "park": District(0.13, ("grass",), 0.6, (30, 60), (1, 5), 0.25, (30, 170), 0.25),
    "country": District(0.11, ("grass", "grass", "soil"), 0.6, (15, 60), (1, 3), 0.07, (0, 60), 0.06),
    "desert": District(0.05, ("soil",), 0.4, (15, 60), (1, 3), 0.07, (0, 10), 0.06),
    "wood": District(0.05, ("soil", "grass"), 0.6, (30, 60), (1, 2), 0, (200, 420), 0.02),
}


class Layout:
    """Building it fills the scene. `kerb` and `frontage` are the distances from the street's middle."""

    def __init__(
        self, rng: np.random.Generator, library: Materials, models: dict[str, list[tuple[Any, float]]]
    ) -> None:
        self.rng, self.library, self.models = rng, library, models
        self.name = str(rng.choice(list(DISTRICTS), p=[district.odds for district in DISTRICTS.values()]))
        self.district = DISTRICTS[self.name]
        self.palette = structures.Palette.random(rng, library)
        self.snow, self.wet = rng.random() < 0.07, rng.random() < 0.06
        self.kerb = 0.0
        if rng.random() < self.district.road:
            self.kerb = rng.uniform(2.5, 8) if self.district.urban >= 0.5 else rng.uniform(0.8, 3.5)
        self.frontage = self.kerb + rng.uniform(*self.district.setback, 2)
        is_sloped = rng.random() < SLOPED
        self.terrain = Terrain.random(rng, self.kerb, self.district.urban <= 0.5) if is_sloped else Terrain.level()
        self.land, self.mesh = Mesh(self.terrain), Mesh()  # what follows the slopes, and what stands level on them
        self._ground()
        self._road()
        self._buildings()
        self._street_things()
        self._cars()
        self._plants()
        for mesh in (self.land, self.mesh):
            self._add(mesh.build("city"))

    def _add(self, mesh: Any) -> Any:
        thing, scene = bpy.data.objects.new(mesh.name, mesh), bpy.context.scene
        scene.collection.objects.link(thing)
        return thing

    def _on_land(self, spot: Any) -> tuple[float, float, float]:
        return spot[0], spot[1], float(self.terrain.height(spot))

    def _stand(self, mesh: Any, spot: Any, height: float, angle: float | None = None) -> None:
        thing = self._add(mesh)
        thing.location, thing.scale = self._on_land(spot), (height,) * 3
        thing.rotation_euler.z = self.rng.uniform(0, 2 * np.pi) if angle is None else angle

    def _model(self, kind: str, spot: Any, angle: float | None = None) -> None:
        if choices := self.models[kind]:
            mesh, height = choices[self.rng.integers(len(choices))]
            self._stand(mesh, spot, height * self.rng.uniform(0.9, 1.1), angle)

    def _spots(self, count: float, reach: float = EXTENT) -> np.ndarray:
        """Places off the road, most of them in front of the buildings."""
        rng, count = self.rng, int(count)
        side = rng.integers(2, size=count)
        limit = np.where(rng.random(count) < 0.75 * self.district.built, self.frontage[side], max(reach, self.kerb + 1))
        x = rng.uniform(self.kerb + 0.4, limit) * (2 * side - 1)
        return np.stack([x, rng.uniform(-reach, reach, count)], -1)

    def _ground(self) -> None:
        rng = self.rng
        ground = self.library.textured(rng, "snow" if self.snow else rng.choice(self.district.grounds))
        self.land.boxes((0, 0, -1), (8000, 8000, 1), ground)
        if rng.random() < 0.8 - 0.5 * self.district.urban:
            radius, angle = np.meshgrid(np.geomspace(110, 1500, 48), np.linspace(2 * np.pi, 0, 257), indexing="ij")
            relief = fractal(rng, 256, 1.9)[:48, np.arange(257) % 256] + rng.uniform(0, 1.5)
            height = relief * (radius - 110) * rng.uniform(0.005, 0.06) - 0.1
            hills = np.stack([radius * np.cos(angle), radius * np.sin(angle), height], -1)
            hills[..., 2] += self.terrain.height(hills)
            self.mesh.quads(
                grid_quads(hills), ground if self.snow else self.library.textured(rng, rng.choice(["grass", "soil"]))
            )
        uses = ["paving", "road", "grass"] if self.district.urban > 0.2 else ["soil", "grass"]
        patches = [self.library.textured(rng, rng.choice(uses), self.wet) for _ in range(2)]
        for layer, spot in enumerate(self._spots(rng.integers(0, 12), 40)):
            is_askew = self.district.urban <= 0.2 and self.terrain.is_level
            self.land.move_to((*spot, 0), rng.uniform(0, 3) * is_askew)
            self.land.boxes((0, 0, 0), (*rng.uniform(1.5, 18, 2), 0.002 + 0.0005 * layer), rng.choice(patches))
        if self.terrain.is_level and rng.random() < 0.14:
            water = materials.plain(np.array([0.02, 0.04, 0.04]) * rng.uniform(0.5, 2), rng.uniform(0.08, 0.3))
            self.land.move_to((self.kerb + 300 + rng.uniform(6, 25), 0, 0))
            self.land.boxes((0, 0, 0), (600, 1200, 0.012), water)
        self.land.move_to((0, 0, 0))

    def _road(self) -> None:
        rng, mesh, kerb = self.rng, self.land, self.kerb
        if not kerb:
            return
        use = rng.choice(["road", "paving", "soil"], p=[0.8, 0.2, 0] if kerb > 2.5 else [0.3, 0.2, 0.5])
        surface = self.library.textured(rng, use, self.wet)
        mesh.boxes((0, 0, 0), (2 * kerb, 500, 0.014), surface)
        if rng.random() < 0.4:
            mesh.boxes((0, rng.uniform(-25, 25), 0), (300, 2 * kerb, 0.013), surface)
        if use == "road" and rng.random() < 0.75:
            line = self.palette.white if rng.random() < 0.8 else materials.plain((0.65, 0.45, 0.05))
            mesh.boxes([(0, y, 0) for y in np.arange(-120, 120, rng.uniform(4, 9))], (0.13, 3, 0.016), line)
            if rng.random() < 0.5:
                mesh.boxes([(0.4 - kerb, 0, 0), (kerb - 0.4, 0, 0)], (0.12, 400, 0.016), line)
            crossing = rng.uniform(-50, 50)
            mesh.boxes(
                [(x, crossing, 0) for x in np.arange(0.8 - kerb, kerb - 0.5)], (0.5, 3, 0.017), self.palette.white
            )
        if self.district.urban >= 0.5 and rng.random() < 0.85:
            width, pavement = rng.uniform(1.2, 4), self.library.textured(rng, "paving", self.wet)
            for side in (-1, 1):
                mesh.boxes((side * (kerb + width / 2), 0, 0), (width, 300, 0.11), pavement)
                mesh.boxes((side * kerb, 0, 0), (0.18, 300, 0.12), self.palette.walls[0])

    def _buildings(self) -> None:
        rng, district = self.rng, self.district
        rows = [(-np.pi / 2, self.frontage[1]), (np.pi / 2, self.frontage[0])]
        rows += [(angle, rng.uniform(40, 110)) for angle in (0, np.pi) if rng.random() < 0.6]
        tallest = rng.integers(district.floors[0], district.floors[1]) + 1
        for angle, distance in rows:
            along = -EXTENT
            while along < EXTENT:
                width, depth = rng.uniform(7, 22), rng.uniform(7, 14)
                if rng.random() < district.built:
                    x, y = along + width / 2, distance + depth / 2 + rng.uniform(0, 1.5)
                    cos, sin = np.cos(angle), np.sin(angle)
                    self.mesh.move_to(self._on_land((x * cos - y * sin, x * sin + y * cos)), angle)
                    floors = int(rng.integers(district.floors[0], tallest + 1))
                    structures.building(rng, self.mesh, self.palette, width, depth, floors)
                along += width + (rng.uniform(3, 9) if district.built < 0.8 else rng.choice([0.01, 0.01, 0.01, 6]))

    def _street_things(self) -> None:
        rng, busy = self.rng, self.district.urban * self.rng.uniform(0.3, 1.5)
        for spot in self._spots(60 * busy + 4, 45):
            self.mesh.move_to(self._on_land(spot), rng.integers(4) * np.pi / 2)
            furniture.SMALL[rng.integers(len(furniture.SMALL))](rng, self.mesh, self.palette)
        for spot in self._spots(rng.integers(0, 7) * (busy > 0.1), 35):
            self.mesh.move_to(self._on_land(spot), -np.sign(spot[0]) * np.pi / 2)
            furniture.terrace(rng, self.mesh, self.palette)
        for spot in self._spots(rng.integers(0, 14 if self.name == "suburb" else 5), 45):
            self.land.move_to((*spot, 0), np.pi / 2)
            structures.fence(rng, self.land, self.palette, rng.uniform(6, 35))
        for kind, count in (("clutter", 20 * busy), ("pole", 5 * busy)):
            for spot in self._spots(count, 45):
                self._model(kind, spot)
        people = [props.person(rng) for _ in range(5)]
        for spot in self._spots(rng.uniform(0, 60) * busy, 35):
            self._stand(rng.choice(people), spot, rng.uniform(1.55, 1.9))

    def _cars(self) -> None:
        """Parked along the kerbs or about a square, and a few in the road."""
        rng, parked = self.rng, self.district.urban**0.5 * self.rng.uniform(0, 0.8)
        cars = [vehicles.car(rng) for _ in range(7)]
        for y in np.arange(-EXTENT, EXTENT, 5.6):
            lanes = [1.1 - self.kerb, self.kerb - 1.1, rng.uniform(-2, 2)]
            for x, odds in zip(lanes if self.kerb > 2.5 else rng.uniform(-25, 25, 3), (1, 1, 0.12), strict=True):
                if abs(x) > self.frontage.min() - 1 or rng.random() > odds * parked:
                    continue
                angle = np.pi * (x < 0) + rng.normal(0, 0.03 if self.kerb > 2.5 else 1)
                if rng.random() < 0.15:
                    self._model("car", (x, y), angle)
                else:
                    mesh, height = cars[rng.integers(len(cars))]
                    self._stand(mesh, (x, y + rng.normal(0, 0.2)), height, angle)

    def _plants(self) -> None:
        rng, wild = self.rng, self.district.urban < 0.3
        hues = (0.05, 0.2) if rng.random() < 0.2 else (0.18, 0.3)
        leaves = [materials.foliage(rng, hues) for _ in range(3)]
        bark, bare = self.library.textured(rng, "bark"), self.snow or rng.random() < 0.1
        trees = [props.tree(rng, bark, foliage, bare) for foliage in leaves]
        for spot in self._spots(rng.uniform(*self.district.trees)):
            if rng.random() < 0.04:
                self._model("tree", spot)
            else:
                self._stand(rng.choice(trees), spot, rng.uniform(4, 15))
        if rng.random() < 0.7:  # a far line of trees
            distance = rng.uniform(80, 220)
            for angle in rng.uniform(0, rng.uniform(2, 9), 170):
                spot = distance * rng.uniform(1, 1.3) * np.array([np.cos(angle), np.sin(angle)])
                self._stand(rng.choice(trees), spot, rng.uniform(9, 20))
        bushes = [props.bush(rng, foliage) for foliage in leaves[:2]]
        for spot in self._spots(rng.uniform(0, 110 if wild or self.name == "suburb" else 15), 55):
            self._stand(rng.choice(bushes), spot, rng.uniform(0.4, 2.4))
        hedge = props.hedge(rng, leaves[0])
        for spot in self._spots(rng.integers(0, 16 if self.name in ("suburb", "park") else 3), 45):
            self._stand(hedge, spot, rng.uniform(0.8, 2.6), 0)
        if wild and not self.snow and rng.random() < 0.4:
            tufts, height = props.tufts(rng, materials.foliage(rng, (0.09, 0.26))), rng.uniform(0.15, 0.6)
            for spot in self._spots(rng.uniform(100, 500), 35):
                if abs(spot[0]) > self.kerb + 5 * height:
                    self._stand(tufts, spot, height)
        if wild and (self.name == "desert" or rng.random() < 0.4):
            stone = self.library.textured(rng, "soil")
            rocks = [props.rock(rng, stone) for _ in range(3)]
            for spot in self._spots(rng.uniform(30, 350), 40):
                self._stand(rng.choice(rocks), spot, 0.07 * np.exp(min(rng.exponential(1.1), 3.6)))
