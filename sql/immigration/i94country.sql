select
    cast(code as int) as code,
    -- The label goes on to say which of Mexico's arrivals are counted.
    if(label like 'MEXICO Air Sea%', 'MEXICO', label) as name
from clean_i94_labels
where label_set = 'i94cntyl'
