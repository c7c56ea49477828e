select distinct service, source_month as month from trip_cube
