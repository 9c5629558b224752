"""Solver for geometric_shapes: joins the strokes of the path, and measures the figure."""

import re
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from tests.solvers.reading import choose, need, only, story_and_options

POLYGONS = {3: "triangle", 5: "pentagon", 6: "hexagon", 7: "heptagon", 8: "octagon"}
TOLERANCE = 3  # In hundredths, as all lengths here are: published coordinates are rounded.


class Arc(NamedTuple):
    """Always clockwise from start to end."""

    start: complex
    end: complex
    radii: list
    large: bool


def geometric_shapes(question):
    story, options = story_and_options(question)
    lines, arcs = _strokes(need(re.search(r'<path d="([^"]+)"/>', story))[1])
    sides = _straightened(lines)
    shape = _curved(sides, arcs) if arcs else _straight(sides)
    return choose(options, (label for label, text in options.items() if text == need(shape)))


def _strokes(path):
    """Points are complex numbers, and a line is two points."""
    lines, arcs, pen = [], [], None
    for command, arguments in re.findall(r"([^\d\s.,-])([\d\s.,-]*)", path):
        need(command in "MLA")
        numbers = [round(float(number) * 100) for number in re.findall(r"-?[\d.]+", arguments)]
        point = complex(*numbers[-2:])
        if command == "L":
            lines.append((pen, point))
        elif command == "A":
            *radii, _rotation, large, clockwise = numbers[:-2]
            arcs.append(Arc(*((pen, point) if clockwise else (point, pen)), radii, bool(large)))
        pen = point
    return lines, arcs


def _straightened(lines):
    """Two strokes that carry on in one direction are one side."""
    for first, second in combinations(lines, 2):
        for joint in set(first) & set(second):
            a, b = sum(first) - joint, sum(second) - joint
            bend = (joint - a).conjugate() * (b - joint)
            if bend.imag == 0 and bend.real > 0:
                return _straightened([*(line for line in lines if line not in (first, second)), (a, b)])
    return lines


def _same(*lengths):
    return max(lengths) - min(lengths) <= TOLERANCE


def _curved(sides, arcs):
    start, end, radii, large = arcs[0]
    if not sides:
        need(only(arcs[1:])[:3] == (end, start, radii))
        return "circle" if _same(abs(end - start) / 2, *radii) else "ellipse"
    centre = only(set(_ring([*sides, only(arcs)[:2]])) - {start, end})
    need(_same(abs(start - centre), abs(end - centre), *radii))
    need((((start - centre).conjugate() * (end - centre)).imag < 0) == large)  # The arc bulges away from the centre.
    return "sector"


def _straight(sides):
    if len(sides) == 1:
        return "line"
    corners = _ring(sides)
    if len(corners) != 4:
        return POLYGONS.get(len(corners))
    a, b, c, d = (abs(corner - corners[i - 1]) for i, corner in enumerate(corners))
    diagonals = abs(corners[0] - corners[2]), abs(corners[1] - corners[3])
    fits = {
        "rectangle": _same(a, c) and _same(b, d) and _same(*diagonals),
        "kite": (_same(a, b) and _same(c, d)) or (_same(b, c) and _same(d, a)),
    }
    return only(shape for shape, holds in fits.items() if holds)


def _ring(sides):
    """The corners in order, if the sides make one closed loop."""
    neighbours = defaultdict(set)
    for a, b in sides:
        neighbours[a].add(b)
        neighbours[b].add(a)
    need(all(len(others) == 2 for others in neighbours.values()))
    corners = list(sides[0])
    while (following := only(neighbours[corners[-1]] - {corners[-2]})) != corners[0]:
        corners.append(following)
    need(len(corners) == len(sides))
    return corners
