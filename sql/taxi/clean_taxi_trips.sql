with reversals as materialized (
    select distinct pickup_at, dropoff_at, pickup_location_id, dropoff_location_id, true as found
    from raw_taxi_trips
    where total_amount < 0
),

faults as materialized (
    select row_id, reason
    from (
        select
            row_id,
            case
                when total_amount < 0 then 'reversal'
                when reversals.found then 'reversed'
                when vendor_id is null then 'missing_vendor'
                when coalesce(trip_distance, 0) <= 0 then 'zero_distance'
                when pickup_location_id not in (select location_id from clean_taxi_zones)
                    or dropoff_location_id not in (select location_id from clean_taxi_zones)
                    then 'unknown_zone'
                when pickup_at < cast($source_month || '-01' as date) - interval 1 month
                    or pickup_at >= cast($source_month || '-01' as date) + interval 2 month
                    then 'stray_date'
            end as reason
        from raw_taxi_trips
        left join reversals using (pickup_at, dropoff_at, pickup_location_id, dropoff_location_id)
    ) as judged
    where reason is not null
),

-- Each term stays under 2^31 and each factor under 2^28, so no engine overflows.
terms as (
    select
        *,
        epoch_us(pickup_at) // 1000000 % 2147483647 as started,
        (epoch_us(dropoff_at) - epoch_us(pickup_at)) // 1000000 as on_the_clock,
        cast(pickup_location_id as bigint) as origin,
        cast(dropoff_location_id as bigint) as destination,
        cast(coalesce(passenger_count, -1) as bigint) as riders,
        cast(trip_distance * 100 as bigint) % 2147483647 as hundredths,
        cast(total_amount * 100 as bigint) % 2147483647 as cents
    from raw_taxi_trips
),

-- A polynomial hash under two primes, because an engine's own hash changes between versions.
hashed as (
    select
        *,
        abs(
            started * 179424691 + on_the_clock % 2147483647 * 256203221 + origin * 122949829
            + destination * 236887699 + riders * 141650963 + hundredths * 198491329
            + cents * 217645199 + if($service = 'yellow', 104395303, 160481219)
        ) % 2147483647 * 2147483648
        + abs(
            started * 251763343 + on_the_clock % 2147483647 * 113650657 + origin * 207388633
            + destination * 134217757 + riders * 243799837 + hundredths * 167772161
            + cents * 189812531 + if($service = 'yellow', 227265887, 150994951)
        ) % 2147483629 as trip_hash
    from terms
),

repeated_hashes as materialized (
    select trip_hash from hashed group by trip_hash having count(*) > 1
),

-- Rows that share a hash are duplicates, or else different trips that the variant tells apart.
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
    from hashed
    semi join repeated_hashes using (trip_hash)
    anti join faults using (row_id)
),

rejects as (
    select row_id, reason from faults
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
        if(variant is null, trip_hash, -trip_hash - variant * 1000003) as trip_id,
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
    case when elapsed >= 0 then elapsed end as trip_duration_sec,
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
