select *
from clean_pnadc
where sex = 'mulher' and age between 20 and 40
