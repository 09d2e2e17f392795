"""XML files, read with the line of each element."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pedcore.io.parsing.text import line_error


def parse_xml(path: Path, root_tag: str) -> Element:
    """Build the tree, with tags in lower case and each element's line in its ``line`` attribute."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, given: builder.start(
        tag.lower(), given | {"line": str(parser.CurrentLineNumber)}
    )
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        raise line_error(path, error.lineno, f"bad XML ({expat.ErrorString(error.code)})") from None
    except (ValueError, LookupError) as error:
        raise line_error(path, 1, f"{error}; save the file as UTF-8") from None
    root = builder.close()
    if root.tag != root_tag:
        raise line_error(path, int(root.attrib["line"]), f"expected <{root_tag}>, not <{root.tag}>")
    return root
