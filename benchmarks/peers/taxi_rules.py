"""The names and codes that the taxi scripts share."""

NAMES = {
    "VendorID": "vendor_id",
    "tpep_pickup_datetime": "pickup_at",
    "tpep_dropoff_datetime": "dropoff_at",
    "PULocationID": "pickup_location_id",
    "DOLocationID": "dropoff_location_id",
    "RatecodeID": "rate_code",
    "Airport_fee": "airport_fee",
}
ROUTE = ["pickup_at", "dropoff_at", "pickup_location_id", "dropoff_location_id"]
IDENTITY = [*ROUTE, "passenger_count", "trip_distance", "total_amount"]
CHARGES = [
    "fare_amount",
    "extra",
    "mta_tax",
    "tip_amount",
    "tolls_amount",
    "improvement_surcharge",
    "congestion_surcharge",
    "airport_fee",
]
RATES = {
    1: "Standard rate",
    2: "JFK",
    3: "Newark",
    4: "Nassau or Westchester",
    5: "Negotiated fare",
    6: "Group ride",
}
PAYMENTS = {
    0: "Flex fare",
    1: "Credit card",
    2: "Cash",
    3: "No charge",
    4: "Dispute",
    6: "Voided trip",
}
