with kept as (
    select
        *,
        date_diff('second', pickup_at, dropoff_at) + case
            when pickup_at < '2024-03-10 03:00' and dropoff_at >= '2024-03-10 03:00' then -3600
            when pickup_at < '2024-11-03 01:00' and dropoff_at >= '2024-11-03 02:00' then 3600
            when dropoff_at < pickup_at and dropoff_at >= '2024-11-03 01:00' and pickup_at < '2024-11-03 02:00' then 3600
            else 0
        end as elapsed,
        total_amount - (
            coalesce(fare_amount, 0) + coalesce(extra, 0) + coalesce(mta_tax, 0) + coalesce(tip_amount, 0)
            + coalesce(tolls_amount, 0) + coalesce(improvement_surcharge, 0)
            + coalesce(congestion_surcharge, 0) + coalesce(airport_fee, 0)
        ) as total_amount_gap
    from {{ ref("source_trips") }}
    anti join {{ ref("rejects") }} using (row_id)
)

select
    -- The engine's own hash: not stable between versions, but the cheapest there is.
    hash(pickup_at, dropoff_at, pickup_location_id * 1000 + dropoff_location_id, passenger_count, trip_distance, total_amount) as trip_id,
    'yellow' as service,
    source_month,
    pickup_at,
    pickup_at::date as pickup_date,
    case when elapsed >= 0 then elapsed end as trip_duration_sec,
    passenger_count,
    case when trip_distance <= 500 then trip_distance end as trip_distance,
    pickup_location_id,
    dropoff_location_id,
    case rate_code
        when 1 then 'Standard rate' when 2 then 'JFK' when 3 then 'Newark' when 4 then 'Nassau or Westchester'
        when 5 then 'Negotiated fare' when 6 then 'Group ride' else 'Unknown'
    end as rate_code,
    case payment_type
        when 1 then 'Credit card' when 2 then 'Cash' when 0 then 'Flex fare' when 3 then 'No charge'
        when 4 then 'Dispute' when 6 then 'Voided trip' else 'Unknown'
    end as payment_type,
    fare_amount, extra, mta_tax, tip_amount, tolls_amount, improvement_surcharge,
    congestion_surcharge, airport_fee, null::decimal(12, 2) as cbd_congestion_fee, total_amount,
    total_amount_gap = 0 as total_amount_check,
    total_amount_gap
from kept
