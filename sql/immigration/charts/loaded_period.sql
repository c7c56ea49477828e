with ends as (
    select
        strftime(min(make_date(year, month, 1)), '%B %Y') as earliest,
        strftime(max(make_date(year, month, 1)), '%B %Y') as latest
    from port_arrivals
)

select if(earliest = latest, latest, earliest || ' to ' || latest) as period from ends
