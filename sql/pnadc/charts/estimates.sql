select * from graded where indicator <> 'mean_real_income' order by 1, 2, 3, 4, 5
