with rejects as (
    select
        row_id,
        if(replace(station, 'GHCND:', '') <> $station, 'other_station', 'other_element') as reason
    from raw_weather
    where replace(station, 'GHCND:', '') <> $station
        or element not in ('AWND', 'PRCP', 'SNOW', 'TMAX', 'TMIN')
),

-- The second of a reading's attributes is its quality flag, which marks a bad value.
unflagged as (
    select
        *,
        case
            when q_flag is null and not regexp_matches(coalesce(attributes, ''), '^[^,]*,[A-Z]')
                then coalesce(value, data_value)
        end as reading
    from raw_weather
    anti join rejects using (row_id)
),

readings as materialized (
    select
        row_id,
        date,
        -- A file of one day says too little about its units, so its folder speaks for it.
        regexp_replace(source_file, 'weather-[0-9-]+[.]json$', '*.json') as batch,
        data_value is not null as by_station,
        case when element = 'AWND' then reading when not regexp_matches(coalesce(awnd_attributes, ''), '^[^,]*,[A-Z]') then awnd end as wind,
        case when element = 'PRCP' then reading when not regexp_matches(coalesce(prcp_attributes, ''), '^[^,]*,[A-Z]') then prcp end as precip,
        case when element = 'SNOW' then reading when not regexp_matches(coalesce(snow_attributes, ''), '^[^,]*,[A-Z]') then snow end as snow,
        case when element = 'TMAX' then reading when not regexp_matches(coalesce(tmax_attributes, ''), '^[^,]*,[A-Z]') then tmax end as tmax,
        case when element = 'TMIN' then reading when not regexp_matches(coalesce(tmin_attributes, ''), '^[^,]*,[A-Z]') then tmin end as tmin
    from unflagged
),

evidence as (
    select
        batch,
        bool_or(by_station) as by_station,
        count(*) filter (where tmax % 1 <> 0 or tmin % 1 <> 0) > 0 as fractional_degrees,
        count(*) filter (where wind % 1 <> 0 or precip % 1 <> 0 or snow % 1 <> 0) > 0 as fractional_amounts,
        count(*) filter (where wind % 0.1 <> 0 or precip % 0.1 <> 0) > 0 as hundredths,
        count(distinct tmax) + count(distinct tmin) as temperatures,
        count(distinct nullif(wind, 0)) + count(distinct nullif(precip, 0)) as amounts,
        coalesce(greatest(max(abs(tmax)), max(abs(tmin))), 0) as farthest_from_zero,
        coalesce(max(precip), 0) as wettest,
        count(*) filter (where tmax is not null or tmin is not null or wind > 0 or precip > 0 or snow > 0) = 0 as all_zero
    from readings
    group by batch
),

-- NOAA writes whole degrees Fahrenheit, Celsius to one decimal, and tenths as whole numbers.
-- Five different values that all happen to be whole are taken as no chance.
candidates as (
    select
        batch,
        all_zero,
        not fractional_degrees and not fractional_amounts as tenths,
        not by_station and not fractional_degrees and farthest_from_zero <= 125 and wettest <= 30
            and (fractional_amounts or amounts < 5) as standard,
        not by_station and not hundredths and farthest_from_zero <= 55
            and (fractional_degrees or temperatures < 5)
            and (fractional_amounts or amounts < 5) as metric
    from evidence
),

units as materialized (
    select
        batch,
        case
            when tenths and (all_zero or not (standard or metric)) then 'tenths'
            when standard and not (tenths or metric) then 'standard'
            when metric and not (tenths or standard) then 'metric'
            else $units
        end as unit
    from candidates
)

select
    row_id as arrival,
    date,
    case unit when 'standard' then wind * 0.44704 when 'tenths' then wind * 0.1 else wind end as wind,
    case unit when 'standard' then precip * 25.4 when 'tenths' then precip * 0.1 else precip end as precip,
    -- Files in tenths give snow in whole millimetres.
    case unit when 'standard' then snow * 25.4 else snow end as snow,
    case unit when 'standard' then round((tmax - 32) * 0.555556, 2) when 'tenths' then tmax * 0.1 else tmax end as tmax,
    case unit when 'standard' then round((tmin - 32) * 0.555556, 2) when 'tenths' then tmin * 0.1 else tmin end as tmin
from readings
join units using (batch)
