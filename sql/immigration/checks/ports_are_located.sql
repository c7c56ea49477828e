select
    false as passed,
    concat(port_code, ' (', label, ') names no state or country: add it to port_corrections.csv') as message
from i94port
where is_regular and port_country is null
