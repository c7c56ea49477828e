-- Each file has its own base quarter, so they cannot be mixed: the one that reaches furthest wins.
with quarters as (
    select
        *,
        case months
            when '01-02-03' then 1 when '04-05-06' then 2 when '07-08-09' then 3 when '10-11-12' then 4
        end as quarter
    from raw_pnadc_deflators
),

newest as (
    select source_file as newest_file
    from quarters
    where quarter is not null
    order by year desc, quarter desc, row_id desc
    limit 1
),

judged as (
    select
        row_id,
        case
            when quarter is null then 'rolling_quarter'
            when newest_file is null then 'superseded'
            when usual_deflator <= 0 or actual_deflator <= 0 then 'invalid_value'
        end as reason
    from quarters
    left join newest on source_file = newest_file
),

rejects as (
    select row_id, reason from judged where reason is not null
)

select year, quarter, state_id, usual_deflator, actual_deflator
from quarters
anti join rejects using (row_id)
