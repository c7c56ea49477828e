select iport, addr, res, visa, visa_type, arrdate, depdate
from immigration
where ($year is null or year = $year) and ($month is null or month = $month)
