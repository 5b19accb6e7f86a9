"""Draw a maze, and a walk through it, as SVG."""

from rewardlearn.tasks.maze.world import Cell, Maze, Walk


def picture(maze: Maze, walk: Walk) -> str:
    """Show traps in grey, the goal in green, and the walk from a dot."""
    cells = [maze.follow(walk[:made])[1] for made in range(len(walk) + 1)]
    # The line drifts within its cells, so that a step back does not hide the step before.
    drifts = [0.3 + 0.4 * i / max(len(walk), 1) for i in range(len(cells))]
    points = " ".join(f"{x + d:.2f},{y + d:.2f}" for (y, x), d in zip(cells, drifts, strict=True))
    size, (row, column) = maze.size, maze.start
    lines = "".join(f"M0 {i}H{size}M{i} 0V{size}" for i in range(size + 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size} {size}">'
        f'<rect width="{size}" height="{size}" fill="#fff"/>'
        f"{''.join(_square(trap, '#9aa0a6') for trap in sorted(maze.traps))}"
        f"{_square(maze.goal, '#7fd1a0')}"
        f'<path d="{lines}" stroke="#d5d8dc" stroke-width="0.04"/>'
        f'<polyline points="{points}" fill="none" stroke="#0b62c4" stroke-width="0.11"/>'
        f'<circle cx="{column + 0.3}" cy="{row + 0.3}" r="0.22" fill="#0b62c4"/></svg>'
    )


def _square(cell: Cell, colour: str) -> str:
    return f'<rect x="{cell[1]}" y="{cell[0]}" width="1" height="1" fill="{colour}"/>'
