select
    lacking * 20 <= lacking + kept as passed,
    concat(
        lacking, ' rows have no vendor',
        if(lacking > 0, '. If this is a CSV file, TLC''s Parquet reissue of the month has them', '')
    ) as message
from (select count(*) as lacking from rejects where reason = 'missing_vendor') as rejected
cross join (select count(*) as kept from clean_taxi_trips) as loaded
