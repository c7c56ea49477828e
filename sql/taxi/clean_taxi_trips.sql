-- trip_id is arithmetic, because an engine's own hash changes between versions. Its first 47
-- bits are the route: the second of pickup, then a hash of the duration and the zones.
with routed as (
    select
        *,
        (epoch_us(dropoff_at) - epoch_us(pickup_at)) // 1000000 as on_the_clock,
        (epoch_us(pickup_at) // 1000000 & 8388607) * 16777216 + abs(
            (epoch_us(dropoff_at) - epoch_us(pickup_at)) // 1000000 * 6700417
            + cast(pickup_location_id as bigint) * 9999991
            + cast(dropoff_location_id as bigint) * 3010349
        ) % 16777213 as route
    from raw_taxi_trips
),

hashed as (
    select
        *,
        route * 65536 + abs(
            cast(coalesce(passenger_count, -1) as bigint) * 40009
            + cast(trip_distance * 100 as bigint) * 25013
            + cast(total_amount * 100 as bigint) * 10007
            + if($service = 'yellow', 0, 32771)
        ) % 65521 as trip_hash
    from routed
),

-- Reversed trips, duplicates and hash collisions all share their route with another row.
shared_routes as materialized (
    select route from routed group by route having count(*) > 1
),

-- The few rows that any rule might reject, each with the first rule that it breaks by itself.
suspects as materialized (
    select *
    from (
        select
            row_id, route, trip_hash, pickup_at, dropoff_at, pickup_location_id,
            dropoff_location_id, passenger_count, trip_distance, total_amount,
            case
                when total_amount < 0 then 'reversal'
                when vendor_id is null then 'missing_vendor'
                when coalesce(trip_distance, 0) <= 0 then 'zero_distance'
                when pickup_location_id not in (select location_id from clean_taxi_zones)
                    or dropoff_location_id not in (select location_id from clean_taxi_zones)
                    then 'unknown_zone'
                when pickup_at < cast($source_month || '-01' as date) - interval 1 month
                    or pickup_at >= cast($source_month || '-01' as date) + interval 2 month
                    then 'stray_date'
            end as own_fault
        from hashed
    ) as judged
    where own_fault is not null or route in (select route from shared_routes)
),

faults as materialized (
    select
        *,
        case
            when total_amount >= 0 and min(total_amount) over (
                partition by pickup_at, dropoff_at, pickup_location_id, dropoff_location_id
            ) < 0 then 'reversed'
            else own_fault
        end as reason
    from suspects
),

-- Sound rows that share a hash are duplicates, or different trips that the variant tells apart.
lookalikes as materialized (
    select
        row_id,
        row_number() over (
            partition by
                pickup_at, dropoff_at, pickup_location_id, dropoff_location_id,
                passenger_count, trip_distance, total_amount
            order by row_id
        ) as occurrence,
        dense_rank() over (
            partition by trip_hash
            order by
                pickup_at, dropoff_at, pickup_location_id, dropoff_location_id,
                passenger_count, trip_distance, total_amount
        ) - 1 as variant
    from faults
    where reason is null
),

rejects as (
    select row_id, reason from faults where reason is not null
    union all
    select row_id, 'duplicate' as reason from lookalikes where occurrence > 1
),

collisions as materialized (
    select row_id, variant from lookalikes where variant > 0
),

-- New York's clocks go forward on March's second Sunday and back on November's first.
clock_changes as materialized (
    select
        cast(march + cast(7 - isodow(march) as int) as timestamp) + interval 3 hour as forward_to,
        cast(november + cast(7 - isodow(november) as int) as timestamp) + interval 1 hour as back_to,
        cast(november + cast(7 - isodow(november) as int) as timestamp) + interval 2 hour as back_from
    from (
        select
            cast(left($source_month, 4) || '-03-08' as date) as march,
            cast(left($source_month, 4) || '-11-01' as date) as november
    ) as earliest
),

trips as (
    select
        hashed.*,
        -- A variant moves the id out of the range of hashes, where no other trip has it.
        if(variant is null, trip_hash, -(trip_hash // 2) - variant * 1000003) as trip_id,
        on_the_clock + case
            when pickup_at < forward_to and dropoff_at >= forward_to then -3600
            when pickup_at < back_to and dropoff_at >= back_from then 3600
            -- In the repeated hour, the shortest reading that is not negative.
            when dropoff_at < pickup_at and dropoff_at >= back_to and pickup_at < back_from then 3600
            else 0
        end as elapsed,
        total_amount - (
            coalesce(fare_amount, 0) + coalesce(extra, 0) + coalesce(mta_tax, 0)
            + coalesce(tip_amount, 0) + coalesce(tolls_amount, 0)
            + coalesce(improvement_surcharge, 0) + coalesce(congestion_surcharge, 0)
            + coalesce(airport_fee, 0) + coalesce(cbd_congestion_fee, 0)
        ) as total_amount_gap
    from hashed
    anti join rejects using (row_id)
    left join collisions using (row_id)
    cross join clock_changes
)

select
    trip_id,
    $service as service,
    $source_month as source_month,
    pickup_at,
    cast(pickup_at as date) as pickup_date,
    -- Over seven days is a fault of the meter's clock.
    case when elapsed between 0 and 604800 then elapsed end as trip_duration_sec,
    passenger_count,
    case when trip_distance <= 500 then trip_distance end as trip_distance,
    pickup_location_id,
    dropoff_location_id,
    case rate_code_id
        when 1 then 'Standard rate'
        when 2 then 'JFK'
        when 3 then 'Newark'
        when 4 then 'Nassau or Westchester'
        when 5 then 'Negotiated fare'
        when 6 then 'Group ride'
        else 'Unknown'
    end as rate_code,
    case payment_type
        when 1 then 'Credit card'
        when 2 then 'Cash'
        when 0 then 'Flex fare'
        when 3 then 'No charge'
        when 4 then 'Dispute'
        when 6 then 'Voided trip'
        else 'Unknown'
    end as payment_type,
    fare_amount,
    extra,
    mta_tax,
    tip_amount,
    tolls_amount,
    improvement_surcharge,
    congestion_surcharge,
    airport_fee,
    cbd_congestion_fee,
    total_amount,
    total_amount_gap = 0 as total_amount_check,
    total_amount_gap
from trips
