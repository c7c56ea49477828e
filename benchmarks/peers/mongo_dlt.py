"""dlt at its fastest: MONGO_URL POSTGRES_URL csv|parquet.

pymongoarrow decodes with a fixed schema, text is folded once per distinct value, Arrow tables
skip dlt's normalizer, and several uncompressed files load in parallel. The table has no key.
"""

import os
import sys

os.environ |= {
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DLT_DATA_DIR": os.getcwd(),
    "DATA_WRITER__DISABLE_COMPRESSION": "true",
    "DATA_WRITER__FILE_MAX_ITEMS": "140000",
}

import dlt
import pyarrow as pa
from bson import ObjectId
from mongo_fields import FLOATS, INTEGERS, NAMES, STATE_IDS, TEXTS
from pymongo import MongoClient
from pymongoarrow.api import Schema, find_arrow_all
from unidecode import unidecode

mongo_url, postgres_url, file_format = sys.argv[1:]
SCHEMA = Schema(
    {"_id": ObjectId}
    | dict.fromkeys(TEXTS, pa.string())
    | dict.fromkeys(INTEGERS, pa.int64())
    | dict.fromkeys(FLOATS, pa.float64())
)


def mapped(column, function):
    coded = column.fill_null("").combine_chunks().dictionary_encode()
    return pa.array(map(function, coded.dictionary.to_pylist())).take(coded.indices)


@dlt.resource(write_disposition="replace")
def people_info():
    found = find_arrow_all(MongoClient(mongo_url).ibge.pnadc, {}, schema=SCHEMA)
    columns = {name: found[field] for field, name in NAMES.items()}
    digits = columns["id"].combine_chunks().storage.buffers()[1].hex()
    ids = pa.Array.from_buffers(pa.binary(24), len(found), [None, pa.py_buffer(digits)])
    columns["id"] = ids.cast(pa.string())
    for name in TEXTS.values():
        columns[name] = mapped(columns[name], lambda text: unidecode(text).lower().strip())
    columns["state_id"] = mapped(pa.chunked_array([columns["state"]]), STATE_IDS.get)
    people = pa.table(columns)
    for start in range(0, len(people), 70_000):
        yield people.slice(start, 70_000)


destination = dlt.destinations.postgres(postgres_url)
pipeline = dlt.pipeline("pnadc", destination=destination, dataset_name="analytics")
pipeline.run(people_info, loader_file_format=file_format)
