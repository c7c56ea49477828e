"""SQL that takes the declared fields out of JSON documents, as text."""

from collections.abc import Mapping, Sequence

from lake_platform.declarations.columns import Column
from lake_platform.lake.sqltext import identifier, literal, literals
from lake_platform.readers.documents import NUMBER_WRAPPERS, PLAIN_WRAPPERS, Keys
from lake_platform.readers.reading import BROKEN
from lake_platform.readers.values import TYPED

STRING = r'"(?:[^"\\]|\\.)*"'
_LONG_DECIMAL = r"[:\s]-?\d[\d.]{16}"


def extraction(
    documents: str, paths: Mapping[str, Sequence[Keys]], columns: Sequence[Column]
) -> str:
    """One parse of each document gives every field, and one expression converts them all."""
    read = [column for column in columns if column.name in paths]
    every = [(column, keys) for column in read for keys in paths[column.name]]
    line = "if(starts_with(json, '{'), null, coalesce(json::varchar, ''))"
    selected = []
    for column in read:
        own = (f"texts[{at}]" for at, (owner, _) in enumerate(every, 1) if owner is column)
        selected.append(f"coalesce({', '.join(own)}) as {identifier(column.name)}")
    selected.append(f"{line} as {identifier(BROKEN)}")
    if not every:
        return f"select {selected[0]} from {documents}"
    pointers = f"[{literals(_pointer(keys) for _, keys in every)}]"
    numeric = ", ".join(str(column.type.is_number) for column, _ in every)
    # The parser rounds a long decimal to a double, unless it is in quotes.
    digits = (
        f"case when regexp_matches(json, {literal(_LONG_DECIMAL)}) "
        f"then json_extract_string({_numbers_quoted('json')}, {pointers}) end"
    )
    text = _text("v", "digits[i]", f"[{numeric}][i]")
    return (
        f"select {', '.join(selected)} from (select json, list_transform(found, lambda v, i: "
        f"{text}) as texts from (select json, json_extract(json, {pointers})::varchar[] as found, "
        f"{digits} as digits from {documents}))"
    )


def _pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _numbers_quoted(json: str) -> str:
    """Strings are matched too, so that the digits in them are not."""
    token = literal(rf"({STRING})|(-?\d[-+\d.eE]*)")
    marked = f"regexp_replace({json}, {token}, '\\1' || chr(1) || '\\2' || chr(1), 'g')"
    return f"""replace(replace({marked}, chr(1) || chr(1), ''), chr(1), '"')"""


def _text(value: str, digits: str, is_number: str) -> str:
    def typed(number: str) -> str:
        is_fraction = f"{is_number} and contains(n, '.') and n not ilike '%e%'"
        return f"list_transform([{number}], lambda n: if({is_fraction}, n || '{TYPED}', n))[1]"

    def inside(*wrappers: str) -> str:
        texts = (f"json_extract_string({value}, '/{wrapper}')" for wrapper in wrappers)
        return f"coalesce({', '.join(texts)})"

    moment = inside("$date/$numberLong", "$date")
    from_milliseconds = f"try(epoch_ms(try_cast({moment} as bigint)))::varchar"
    unwrapped = [
        inside(*PLAIN_WRAPPERS),
        typed(inside(*NUMBER_WRAPPERS)),
        from_milliseconds,
        moment,
    ]
    return (
        f"""case when starts_with({value}, '"') then if(contains({value}, '\\'), """
        f"json_extract_string({value}, '$'), {value}[2:-2]) "
        f"""when starts_with({value}, '{{"$') then coalesce({", ".join(unwrapped)}, {value}) """
        f"when ascii({value}) <= ascii('9') then {typed(f'coalesce({digits}, {value})')} "
        f"else nullif({value}, 'null') end"
    )
