select city || ', ' || state_code as place, * from arrivals_and_foreign_born, loaded_period order by arrivals desc
