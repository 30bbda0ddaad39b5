# SPDX-License-Identifier: GPL-2.0-only
"""Reads a still flame graph by its geometry, and prints each box's own count and its stack."""
import re
import sys
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
picture = ElementTree.parse(sys.argv[1])
assert picture.find(f".//{SVG}script") is None
boxes = []
for group in picture.iter(f"{SVG}g"):
    name, count = re.fullmatch(r"(.*) \((\d+) samples, [\d.]+%\)", group[0].text).groups()
    x, y, width = (float(group[1].get(key)) for key in ("x", "y", "width"))
    box = {"x": x, "y": y, "width": width, "count": int(count), "self": int(count), "stack": []}
    if boxes:
        assert abs(width + 1 - box["count"] * (boxes[0]["width"] + 1) / boxes[0]["count"]) < 1
        parent = max((other for other in boxes
                      if other["y"] < y and other["x"] <= x + width / 2 <= other["x"] + other["width"]),
                     key=lambda other: other["y"])
        parent["self"] -= box["count"]
        box["stack"] = [name] + parent["stack"]
    boxes.append(box)
for box in boxes:
    if box["self"]:
        print(box["self"], *box["stack"][:-1], sep="\t")
