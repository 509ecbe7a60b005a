"""The generated parts of the library reference, read from the source's signatures and docstrings."""

import re
from pathlib import Path
from typing import Any

import griffe

import facesim
from scripts.reference import markdown
from scripts.reference.public import CHAPTERS, Public

_CLASS_NAMES = {public.name for chapter in CHAPTERS.values() for public in chapter if public.name[0].isupper()}
_STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def parts() -> dict[str, str]:
    """Return the text for each placeholder of the template."""
    # The source is parsed and not imported, so that types are shown as they are written on every Python version.
    root = Path(facesim.__file__).parents[1]
    package = griffe.load("facesim", search_paths=[root], allow_inspection=False)
    contents = []
    blocks = []
    for title, chapter in CHAPTERS.items():
        links = [markdown.link(f"`{public.name}`", public.name) for public in chapter]
        contents.append((markdown.link(title, title), ", ".join(links)))
        blocks.append(f"## {title}")
        blocks += [_section(public, package[public.path]) for public in chapter]
    return {
        "contents": markdown.table(("Topic", "Classes and functions"), contents),
        "chapters": markdown.join(blocks),
        "errors": _error_table(),
    }


def _section(public: Public, source: Any) -> str:
    if source.is_function:
        return _function(f"### {public.name}", public.name, source)

    blocks = [f"### {public.name}"]
    if public.constructed:
        blocks.append(_constructor(public, source))
    blocks += _prose(source)
    blocks.append(public.see)
    # The arguments of a plain record are its fields, which get a table.
    if public.constructed and public.variable:
        blocks += _arguments(source, source["__init__"])
        blocks += _outcomes(source)
    blocks += _examples(source)

    rows = []
    methods = {}
    for name in public.members.split():
        member = source.all_members.get(name)
        if public.variable and member is not None and member.is_function:
            owner = public.name if "classmethod" in member.labels else public.variable
            methods[f"{owner}.{name}"] = member
        else:
            rows.append(_member_row(source, name))
    blocks.append(markdown.table(("Attribute", "Type", "Description"), rows))
    if len(methods) > 3:
        index = [
            (markdown.link(f"`{method.name}`", call), markdown.first_sentence(method.docstring.value))
            for call, method in methods.items()
        ]
        blocks.append(markdown.table(("Function" if source.is_module else "Method", "What it does"), index))
    blocks += [_function(f"#### {call}", call, method) for call, method in methods.items()]
    return markdown.join(blocks)


def _constructor(public: Public, source: Any) -> str:
    parameters = list(source["__init__"].parameters)
    if not public.variable:
        parameters = [parameter for parameter in parameters if parameter.name in public.members.split()]
    return _signature(public.name, parameters, returns=None)


def _function(heading: str, call: str, function: Any) -> str:
    blocks = [heading, _signature(call, list(function.parameters), function.returns)]
    blocks += _prose(function)
    blocks += _arguments(function, function)
    blocks += _outcomes(function)
    blocks += _examples(function)
    return markdown.join(blocks)


def _signature(call: str, parameters: list[Any], returns: Any) -> str:
    """Show a call with its defaults. The types of the arguments are shown in their list."""
    pieces: list[str] = []
    for parameter in parameters:
        if parameter.name in ("self", "cls") or parameter.name.startswith("_"):
            continue
        has_star = any(piece.startswith("*") for piece in pieces)
        if parameter.kind is griffe.ParameterKind.keyword_only and not has_star:
            pieces.append("*")
        if parameter.kind in _STARS:
            pieces.append(_STARS[parameter.kind] + parameter.name)
        elif parameter.default is None:
            pieces.append(parameter.name)
        elif isinstance(parameter.default, griffe.ExprLambda):
            pieces.append(f"{parameter.name}=...")
        else:
            pieces.append(f"{parameter.name}={_as_code(parameter.default)}")

    ending = f" -> {_as_code(returns)}" if returns else ""
    text = f"{call}({', '.join(pieces)}){ending}"
    if len(text) > markdown.WIDTH - 20:
        arguments = markdown.paragraph(", ".join(pieces), indent="    ")
        text = f"{call}(\n    {arguments}\n){ending}"
    return markdown.code_block("text", text)


def _as_code(expression: Any) -> str:
    if isinstance(expression, griffe.ExprSubscript) and str(expression.left) == "Annotated":
        expression = expression.slice.elements[0]
    return str(expression).replace("'", '"')


def _type(expression: Any) -> str:
    """Show a type, as a link if it mentions one class of this page."""
    code = _as_code(expression)
    classes = _CLASS_NAMES.intersection(re.findall(r"\w+", code))
    if len(classes) == 1 and "[" not in code.replace("list[", "", 1):
        return markdown.link(f"`{code}`", classes.pop())
    return f"`{code}`"


def _docstring_sections(source: Any, *kinds: str) -> list[Any]:
    """Return the content of each section of a docstring that is of one of these kinds."""
    if source.docstring is None:
        raise ValueError(f"{source.path} is in the reference, so it needs a docstring.")
    sections = source.docstring.parse("google", warnings=False)
    return [section.value for section in sections if section.kind.value in kinds]


def _prose(source: Any) -> list[str]:
    blocks = []
    for text in _docstring_sections(source, "text"):
        for block in text.split("\n\n"):
            blocks.append(block if block.startswith("- ") else markdown.paragraph(block))
    return blocks


def _arguments(documented: Any, function: Any) -> list[str]:
    items = []
    for section in _docstring_sections(documented, "parameters"):
        for argument in section:
            parameter = function.parameters[argument.name.lstrip("*")]
            has_plain_type = parameter.kind is not griffe.ParameterKind.var_keyword
            annotation = f" ({_type(parameter.annotation)})" if has_plain_type else ""
            items.append(f"`{argument.name}`{annotation}: {argument.description}")
    return ["**Arguments:**", markdown.bullets(items)] if items else []


def _outcomes(source: Any) -> list[str]:
    """Say what a call returns and raises."""
    blocks = []
    # The raw text is used, because the parser takes the words before a colon for a type.
    returns = re.search(r"^Returns:\n((?: +.*\n?)+)", source.docstring.value, re.MULTILINE)
    if returns:
        blocks.append(markdown.paragraph(f"**Returns:** {returns[1]}"))
    for errors in _docstring_sections(source, "raises"):
        blocks.append("**Raises:**")
        blocks.append(markdown.bullets(f"`{error.annotation}`: {error.description}" for error in errors))
    return blocks


def _examples(source: Any) -> list[str]:
    blocks = []
    for admonition in _docstring_sections(source, "admonition"):
        if admonition.kind != "example":
            blocks.append(markdown.paragraph(admonition.contents))
            continue
        lines = [line for line in admonition.contents.splitlines() if not line.startswith("```")]
        if lines[0].startswith(">>> "):
            lines = [line[4:] if line.startswith((">>> ", "... ")) else f"# {line}" for line in lines]
        # The tests run the manual's `python` blocks as whole programs, and these are fragments.
        blocks += ["**Example:**", markdown.code_block("py", "\n".join(lines))]
    return blocks


def _member_row(owner: Any, name: str) -> tuple[str, str, str]:
    member = owner.all_members[name]
    if member.is_function:
        return f"`{name}()`", _type(member.returns), markdown.first_sentence(member.docstring.value)
    if member.annotation is None:
        raise ValueError(f"{member.path} is in the reference, so it needs a type annotation.")
    return f"`{name}`", _type(member.annotation), _description(owner, member)


def _description(owner: Any, attribute: Any) -> str:
    """Find an attribute's description in its class's docstring, or else in its own."""
    for section in _docstring_sections(owner, "attributes", "parameters"):
        for item in section:
            is_an_argument_only = isinstance(item, griffe.DocstringParameter) and "property" in attribute.labels
            if item.name == attribute.name and not is_an_argument_only:
                return str(item.description)
    return " ".join(_docstring_sections(attribute, "text"))


def _error_table() -> str:
    exported = [getattr(facesim, name) for name in facesim.__all__ if name.endswith("Error")]
    rows = []
    # Sorting by ancestry puts each error directly after its base.
    for error in sorted(exported, key=_ancestry):
        bases = ", ".join(f"`{base.__name__}`" for base in error.__bases__)
        rows.append((f"`{error.__name__}`", bases, f"`{error.code}`", error.__doc__))
    return markdown.table(("Error", "Derives from", "`code`", "Meaning"), rows)


def _ancestry(error: type) -> list[str]:
    return [base.__name__ for base in reversed(error.__mro__) if issubclass(base, facesim.FacesimError)]
