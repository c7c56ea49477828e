select * from length_of_stay where departures >= 5 order by visa
