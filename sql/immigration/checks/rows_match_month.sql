select
    elsewhere * 20 <= elsewhere + kept as passed,
    concat(
        elsewhere, ' rows are not of month ', $month, ' of ', $year,
        if(elsewhere > 0, '. Give each month files of its own, named like i94_apr16_sub.sas7bdat', '')
    ) as message
from (select count(*) as elsewhere from rejects where reason = 'other_month') as rejected
cross join (select count(*) as kept from clean_i94) as loaded
