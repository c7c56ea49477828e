select false as passed, concat(count(*), ' people live in the unknown state "', state, '"') as message
from clean_pnadc
where state_id is null
group by state
