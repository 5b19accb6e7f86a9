"""Draw a maze, and a walk through it, as SVG."""

from itertools import pairwise

from rewardlearn.tasks.maze.world import Cell, Maze, Walk

_LANE = 0.17


def picture(maze: Maze, walk: Walk) -> str:
    """Show traps in grey, the goal in green, and the walk from a dot."""
    cells = [maze.follow(walk[:made])[1] for made in range(len(walk) + 1)]
    points = ""
    for (y0, x0), (y1, x1) in pairwise(cells):
        # Each move keeps to its right, so that a step back does not hide the step before.
        dx, dy = x1 - x0, y1 - y0
        x, y = 0.5 - _LANE * dy, 0.5 + _LANE * dx
        points += f" {x0 + x + _LANE * dx:.2f},{y0 + y + _LANE * dy:.2f}"
        points += f" {x1 + x - _LANE * dx:.2f},{y1 + y - _LANE * dy:.2f}"
    size, (row, column) = maze.size, maze.start
    lines = "".join(f"M0 {i}H{size}M{i} 0V{size}" for i in range(size + 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size} {size}">'
        f'<rect width="{size}" height="{size}" fill="#fff"/>'
        f"{''.join(_square(trap, '#9aa0a6') for trap in sorted(maze.traps))}"
        f"{_square(maze.goal, '#7fd1a0')}"
        f'<path d="{lines}" stroke="#d5d8dc" stroke-width="0.04"/>'
        f'<polyline points="{points}" fill="none" stroke="#0b62c4" stroke-width="0.11"/>'
        f'<circle cx="{column + 0.5}" cy="{row + 0.5}" r="0.27" fill="#0b62c4"/></svg>'
    )


def _square(cell: Cell, colour: str) -> str:
    return f'<rect x="{cell[1]}" y="{cell[0]}" width="1" height="1" fill="{colour}"/>'
