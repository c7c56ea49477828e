select visa, visa_type, printf('%d-%02d', year, month) as month, count(*) as arrivals
from immigration
group by visa, visa_type, year, immigration.month
order by 1, 2, 3
