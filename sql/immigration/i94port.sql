with labels as (
    select
        code as port_code,
        label,
        not regexp_matches(upper(label), '^(NO PORT CODE|COLLAPSED|UNIDENTIF)|UNKNOWN') as is_regular,
        -- Without remarks, as in ASPEN, CO #ARPT and DERBY LINE, VT (I-91).
        regexp_replace(upper(label), ' *(#[A-Z]+|[(][^)]*[)]$)', '', 'g') as location
    from clean_i94_labels
    where label_set = 'i94prtl'
),

-- The comma before a state may be missing, as in WASHINGTON DC.
split as (
    select
        *,
        nullif(regexp_extract(location, '[, ]([A-Z]{2})$', 1), '') as state_code,
        nullif(trim(regexp_extract(location, ',([^,]+)$', 1)), '') as last_part
    from labels
    where is_regular
),

located as (
    select
        port_code,
        coalesce(
            corrected.port_city,
            regexp_replace(location, '[, ]+[A-Z]{2}$| *,[^,]+$', '', 'g')
        ) as port_city,
        if(corrected.port_city is null, state_code, corrected.port_state) as port_state,
        coalesce(corrected.port_country, if(state_code is null, last_part, 'UNITED STATES')) as port_country
    from split
    left join port_corrections as corrected using (port_code)
)

select
    port_code,
    port_city,
    port_state,
    port_country,
    coalesce(spellings.city, port_city) || ', ' || port_state as place,
    is_regular,
    label
from labels
left join located using (port_code)
left join city_spellings as spellings on spellings.spelling = port_city and spellings.state_code = port_state
