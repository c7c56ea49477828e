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
    """One parse of each document gives every field."""
    every = [keys for own in paths.values() for keys in own]
    pointers = f"[{literals(map(_pointer, every))}]"
    picks, values = [], []
    for place, column in enumerate(column for column in columns if column.name in paths):
        own = [every.index(keys) + 1 for keys in paths[column.name]]
        found = ", ".join(f"nullif(found[{at}]::varchar, 'null')" for at in own)
        digits = ", ".join(f"digits[{at}]" for at in own)
        picks += [f"coalesce({found}) as json_{place}", f"coalesce({digits}) as digits_{place}"]
        text = _text(f"json_{place}", f"digits_{place}", column)
        values.append(f"{text} as {identifier(column.name)}")
    broken = (
        f"if(starts_with(json, '{{'), null, coalesce(json::varchar, '')) as {identifier(BROKEN)}"
    )
    if not every:
        return f"select {broken} from {documents}"
    # The parser rounds a long decimal to a double, unless it is in quotes.
    digits = (
        f"case when regexp_matches(json, {literal(_LONG_DECIMAL)}) "
        f"then json_extract_string({_numbers_quoted('json')}, {pointers}) end"
    )
    return (
        f"select {', '.join([*values, broken])} from (select json, {', '.join(picks)} from (select "
        f"json, json_extract(json, {pointers}) as found, {digits} as digits from {documents}))"
    )


def _pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _numbers_quoted(json: str) -> str:
    """Strings are matched too, so that the digits in them are not."""
    token = literal(rf"({STRING})|(-?\d[-+\d.eE]*)")
    marked = f"regexp_replace({json}, {token}, '\\1' || chr(1) || '\\2' || chr(1), 'g')"
    return f"""replace(replace({marked}, chr(1) || chr(1), ''), chr(1), '"')"""


def _text(value: str, digits: str, column: Column) -> str:
    def typed(number: str) -> str:
        if not column.type.is_number:
            return number
        return (
            f"{number} || if(contains({number}, '.') and {number} not ilike '%e%', '{TYPED}', '')"
        )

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
        f"else {value} end"
    )
