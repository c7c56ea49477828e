select LocationID as location_id, Borough as borough
from read_csv('{{ env_var("INBOX") }}/taxi_zones/taxi_zone_lookup.csv')
