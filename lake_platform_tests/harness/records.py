"""Small made-up inputs, for tests that need to know every row."""

import json
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

DISTRICTS_PATH = "/api/v1/localidades/distritos"
ZONES = "LocationID,Borough,Zone,service_zone\n1,Queens,Airport,Airports\n2,Bronx,Park,Boro Zone\n"


def district(number, name="São João", micro_region=True):
    state = {
        "id": 31,
        "sigla": "MG",
        "nome": "Minas Gerais",
        "regiao": {"id": 3, "sigla": "SE", "nome": "Sudeste"},
    }
    wide = {"id": 1, "nome": "Vale", "UF": state}
    city = {
        "id": 3100000 + number,
        "nome": name,
        "microrregiao": {"id": 1, "nome": "Serra", "mesorregiao": wide} if micro_region else None,
        "regiao-imediata": {"id": 1, "nome": "Perto", "regiao-intermediaria": wide},
    }
    return {"id": city["id"] * 100 + 5, "nome": name, "municipio": city}


def districts(count, start=0):
    return json.dumps([district(number) for number in range(start, start + count)]).encode()


def person(number, **changes):
    return {
        "_id": f"p{number}",
        "ano": 2018,
        "trimestre": 2,
        "uf": "São Paulo",
        "sexo": "Mulher",
        "idade": 30,
        "cor": "Indígena",
        "graduacao": "Não",
        "trab": "Pessoas na força de trabalho",
        "ocup": "Pessoas ocupadas",
        "renda": 1000.5 + number,
        "horastrab": 40.0,
        "anosesco": 12.0,
    } | changes


def people(count):
    return json_lines(map(person, range(count)))


def json_lines(documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)


def trip(pickup, seconds=600, **changes):
    start = datetime.fromisoformat(pickup) if isinstance(pickup, str) else pickup
    return {
        "VendorID": 1,
        "pickup_datetime": start,
        "dropoff_datetime": start + timedelta(seconds=seconds),
        "passenger_count": 1.0,
        "trip_distance": 2.5,
        "RatecodeID": 1.0,
        "PULocationID": 1,
        "DOLocationID": 2,
        "payment_type": 1,
        "fare_amount": 10.0,
        "extra": 0.0,
        "mta_tax": 0.5,
        "tip_amount": 2.0,
        "tolls_amount": 0.0,
        "total_amount": 12.5,
    } | changes


def trips_file(trips):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(list(trips)), sink)
    return sink.getvalue().to_pybytes()


def month_of_trips(month, count=4):
    return trips_file(trip(f"{month}-15 10:{minute:02}:00") for minute in range(count))
