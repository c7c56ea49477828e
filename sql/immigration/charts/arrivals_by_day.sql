select visa, visa_type, printf('%d-%02d', year, month) as month, arrdate as day, count(*) as arrivals
from immigration
group by visa, visa_type, year, immigration.month, arrdate
order by 1, 2, 3, 4
