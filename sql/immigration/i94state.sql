select code, label as name
from clean_i94_labels
where label_set = 'i94addrl'
