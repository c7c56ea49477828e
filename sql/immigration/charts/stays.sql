select * from length_of_stay, loaded_period where departures >= 5 order by visa
