"""SQL that takes the declared fields out of JSON documents, as text."""

from collections.abc import Mapping, Sequence, Set

from lake_platform.declarations.columns import Column
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.readers.documents import NUMBER_WRAPPERS, PLAIN_WRAPPERS, Keys
from lake_platform.readers.reading import BROKEN
from lake_platform.readers.values import TYPED

STRING = r'"(?:[^"\\]|\\.)*"'
_Field = tuple[Column, Keys]
_WHOLE = {"NULL", "BIGINT", "UBIGINT"}
_LONG_DECIMAL = r"[:\s]-?\d[\d.]{16}"


def extraction(
    documents: str,
    paths: Mapping[str, Sequence[Keys]],
    columns: Sequence[Column],
    kinds: Mapping[Keys, Set[str]],
) -> str:
    """`kinds` has what each field holds, by DuckDB's names. Most hold one, and need no testing."""
    fields = [(c, keys) for c in columns for keys in paths.get(c.name, ()) if _may_be(keys, kinds)]
    uniform: list[_Field] = []
    varied: list[_Field] = []
    for field in fields:
        (uniform if _is_uniform(kinds.get(field[1], {"JSON"})) else varied).append(field)
    rounded = [*varied, *(field for field in uniform if "DOUBLE" in kinds[field[1]])]
    digits = {(column.name, keys): at for at, (column, keys) in enumerate(rounded, 1)}
    texts: dict[tuple[str, Keys], str] = {field: f"varied[{at}]" for field, at in digits.items()}
    for at, (column, keys) in enumerate(uniform, 1):
        place, text = digits.get((column.name, keys)), f"uniform[{at}]"
        exact = _typed(f"coalesce(digits[{place}], {text})", str(column.type.is_number))
        texts[column.name, keys] = exact if place else text
    selected = []
    for name, own in paths.items():
        found = [texts[name, keys] for keys in own if (name, keys) in texts] or ["null::varchar"]
        selected.append(f"coalesce({', '.join(found)}) as {identifier(name)}")
    line = "if(starts_with(json, '{'), null, coalesce(json::varchar, ''))"
    selected.append(f"{line} as {identifier(BROKEN)}")
    return f"select {', '.join(selected)} from {_parsed(documents, uniform, varied, rounded)}"


def _parsed(
    documents: str, uniform: Sequence[_Field], varied: Sequence[_Field], rounded: Sequence[_Field]
) -> str:
    """Each document with three lists of text. `rounded` begins with `varied`."""
    lists = [f"json_extract_string(json, {_pointers(uniform)}) as uniform"] * bool(uniform)
    # The parser rounds a long decimal to a double, unless it is in quotes.
    lists += [
        f"case when regexp_matches(json, {literal(_LONG_DECIMAL)}) then "
        f"json_extract_string({_numbers_quoted('json')}, {_pointers(rounded)}) end as digits"
    ] * bool(rounded)
    rows = f"(select {', '.join(['json', *lists])} from {documents})"
    if not varied:
        return rows
    numeric = ", ".join(str(column.type.is_number) for column, _ in varied)
    found = f"json_extract(json, {_pointers(varied)})::varchar[]"
    text = _text("v", "digits[i]", f"[{numeric}][i]")
    return f"(select *, list_transform({found}, lambda v, i: {text}) as varied from {rows})"


def _is_uniform(kinds: Set[str]) -> bool:
    """Whether a fraction that is typed as a number cannot be taken for text."""
    return kinds - _WHOLE <= {"VARCHAR", "BOOLEAN"} or kinds - _WHOLE == {"DOUBLE"}


def _may_be(keys: Keys, kinds: Mapping[Keys, Set[str]]) -> bool:
    """What lies inside an array, or too deep, has not been surveyed."""
    return keys in kinds or any("JSON" in kinds.get(keys[:depth], ()) for depth in range(len(keys)))


def _pointers(fields: Sequence[_Field]) -> str:
    return f"[{literals(_pointer(keys) for _, keys in fields)}]"


def _pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _numbers_quoted(json: str) -> str:
    """Strings are matched too, so that the digits in them are not."""
    token = literal(rf"({STRING})|(-?\d[-+\d.eE]*)")
    marked = f"regexp_replace({json}, {token}, '\\1' || chr(1) || '\\2' || chr(1), 'g')"
    return f"""replace(replace({marked}, chr(1) || chr(1), ''), chr(1), '"')"""


def _typed(number: str, is_number: str) -> str:
    is_fraction = f"{is_number} and contains(n, '.') and not contains(lower(n), 'e')"
    return f"list_transform([{number}], lambda n: if({is_fraction}, n || '{TYPED}', n))[1]"


def _text(value: str, digits: str, is_number: str) -> str:
    def inside(*wrappers: str) -> str:
        texts = (f"json_extract_string({value}, '/{wrapper}')" for wrapper in wrappers)
        return f"coalesce({', '.join(texts)})"

    moment = inside("$date/$numberLong", "$date")
    from_milliseconds = f"try(epoch_ms(try_cast({moment} as bigint)))::varchar"
    unwrapped = [
        inside(*PLAIN_WRAPPERS),
        _typed(inside(*NUMBER_WRAPPERS), is_number),
        from_milliseconds,
        moment,
    ]
    number = _typed(f"coalesce({digits}, {value})", is_number)
    return (
        f"""case when starts_with({value}, '"') then if(contains({value}, '\\'), """
        f"json_extract_string({value}, '$'), {value}[2:-2]) "
        f"""when starts_with({value}, '{{"$') then coalesce({", ".join(unwrapped)}, {value}) """
        f"when ascii({value}) <= ascii('9') then {number} "
        f"else nullif({value}, 'null') end"
    )
