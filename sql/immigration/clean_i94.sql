with regular_ports as materialized (
    select port_code from i94port where is_regular
),

rejects as (
    select row_id, reason
    from (
        select
            row_id,
            case
                -- Days from 1960-01-01: 51,135 is 2100-01-01.
                when arrdate not between 0 and 51135 then 'unreadable'
                when i94yr <> $year or i94mon <> $month then 'other_month'
                when port_code is null then 'irregular_port'
            end as reason
        from raw_i94
        left join regular_ports on port_code = i94port
    ) as judged
    where reason is not null
)

select
    cicid,
    $year as year,
    $month as month,
    i94cit as citizenship,
    i94res as res,
    i94port as iport,
    date '1960-01-01' + arrdate as arrdate,
    case when depdate between arrdate and 51135 then date '1960-01-01' + depdate end as depdate,
    case i94visa when 1 then 'Business' when 2 then 'Pleasure' when 3 then 'Student' else 'Unknown' end as visa,
    visatype as visa_type,
    i94addr as addr,
    case when i94bir between 0 and 120 then i94bir end as age,
    gender,
    case i94mode when 1 then 'Air' when 2 then 'Sea' when 3 then 'Land' else 'Not reported' end as mode
from raw_i94
anti join rejects using (row_id)
