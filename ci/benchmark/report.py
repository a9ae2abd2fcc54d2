"""The benchmark's table and chart."""

from statistics import median

from .measure import Figures

# By scenario and then by method, each run's figures.
Results = dict[str, dict[str, list[Figures]]]
COLUMNS = [
    ("wall", "wall, s", 1, 2),
    ("cpu", "CPU, s", 1, 1),
    ("memory", "memory, MB", 1e6, 0),
    ("disk", "disk, GB", 1e9, 2),
    ("moved", "moved, GB", 1e9, 2),
    ("size", "image, GB", 1e9, 3),
    ("again", "unchanged, s", 1, 3),
    ("edited", "after an edit, s", 1, 2),
]


def middle(runs: list[Figures], key: str) -> float:
    return median([run[key] for run in runs if key in run] or [0])


def table(results: Results) -> str:
    lines = []
    for scenario, methods in results.items():
        columns = [column for column in COLUMNS if any(middle(runs, column[0]) for runs in methods.values())]
        lines += [f"### {scenario}", "", "| | × cudalayer | " + " | ".join(column[1] for column in columns) + " |"]
        lines.append("|---" + "|--:" * (len(columns) + 1) + "|")
        for method, runs in methods.items():
            cells = [
                f"{middle(runs, key) / unit:.{digits}f}" if key in runs[0] else "" for key, _, unit, digits in columns
            ]
            ratio = middle(runs, "wall") / middle(methods["cudalayer"], "wall")
            lines.append(f"| {method} | {ratio:.2f} | " + " | ".join(cells) + " |")
        lines.append("")
    return "\n".join(lines)


def chart(results: Results) -> str:
    """The first scenario's wall times, as SVG."""
    scenario, methods = next(iter(results.items()))
    times = sorted((middle(runs, "wall"), method) for method, runs in methods.items())
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22">Cold build and push: {scenario}</text>',
    ]
    for row, (seconds, method) in enumerate(times):
        top, width = 38 + 26 * row, 420 * seconds / times[-1][0]
        colour = "#2a7ab0" if method.startswith("cudalayer") else "#aaaaaa"
        parts.append(f'<text x="150" y="{top + 14}" text-anchor="end">{method}</text>')
        parts.append(f'<rect x="160" y="{top}" width="{width:.0f}" height="18" fill="{colour}"/>')
        parts.append(f'<text x="{166 + width:.0f}" y="{top + 14}">{seconds:.1f} s</text>')
    size = f'width="650" height="{46 + 26 * len(times)}" font-family="sans-serif" font-size="14"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
