-- Names come from a fixed list, so this runs with or without the ibge domain.
with judged as (
    select
        row_id,
        case
            when year <> $year or quarter <> $quarter then 'other_quarter'
            when state is null then 'unknown_state'
            when weight < 0
                or sex_code not in (1, 2)
                or color_code not in (1, 2, 3, 4, 5, 9)
                or education_code not between 1 and 7
                or labour_force_code not in (1, 2)
                or employment_code not in (1, 2)
                then 'invalid_value'
        end as reason
    from raw_pnadc_microdata
    left join state_codes using (state_id)
),

rejects as (
    select row_id, reason from judged where reason is not null
)

select
    year, quarter, state_id, state, region, stratum, upa, household, panel, person, weight,
    case area_code when 1 then 'urbana' when 2 then 'rural' else '' end as area,
    case sex_code when 1 then 'homem' when 2 then 'mulher' else '' end as sex,
    age,
    case color_code
        when 1 then 'branca' when 2 then 'preta' when 3 then 'amarela'
        when 4 then 'parda' when 5 then 'indigena' when 9 then 'ignorado'
        else ''
    end as color,
    case education_code
        when 1 then 'sem instrucao'
        when 2 then 'fundamental incompleto' when 3 then 'fundamental completo'
        when 4 then 'medio incompleto' when 5 then 'medio completo'
        when 6 then 'superior incompleto' when 7 then 'superior completo'
        else ''
    end as education,
    education_code = 7 as has_degree,
    labour_force_code = 1 as in_labour_force,
    employment_code = 1 as employed,
    schooling_years, income, actual_income, usual_hours, hours_worked,
    income * usual_deflator as real_income,
    actual_income * actual_deflator as real_actual_income,
    v1028001, v1028002, v1028003, v1028004, v1028005, v1028006, v1028007, v1028008, v1028009, v1028010,
    v1028011, v1028012, v1028013, v1028014, v1028015, v1028016, v1028017, v1028018, v1028019, v1028020,
    v1028021, v1028022, v1028023, v1028024, v1028025, v1028026, v1028027, v1028028, v1028029, v1028030,
    v1028031, v1028032, v1028033, v1028034, v1028035, v1028036, v1028037, v1028038, v1028039, v1028040,
    v1028041, v1028042, v1028043, v1028044, v1028045, v1028046, v1028047, v1028048, v1028049, v1028050,
    v1028051, v1028052, v1028053, v1028054, v1028055, v1028056, v1028057, v1028058, v1028059, v1028060,
    v1028061, v1028062, v1028063, v1028064, v1028065, v1028066, v1028067, v1028068, v1028069, v1028070,
    v1028071, v1028072, v1028073, v1028074, v1028075, v1028076, v1028077, v1028078, v1028079, v1028080,
    v1028081, v1028082, v1028083, v1028084, v1028085, v1028086, v1028087, v1028088, v1028089, v1028090,
    v1028091, v1028092, v1028093, v1028094, v1028095, v1028096, v1028097, v1028098, v1028099, v1028100,
    v1028101, v1028102, v1028103, v1028104, v1028105, v1028106, v1028107, v1028108, v1028109, v1028110,
    v1028111, v1028112, v1028113, v1028114, v1028115, v1028116, v1028117, v1028118, v1028119, v1028120,
    v1028121, v1028122, v1028123, v1028124, v1028125, v1028126, v1028127, v1028128, v1028129, v1028130,
    v1028131, v1028132, v1028133, v1028134, v1028135, v1028136, v1028137, v1028138, v1028139, v1028140,
    v1028141, v1028142, v1028143, v1028144, v1028145, v1028146, v1028147, v1028148, v1028149, v1028150,
    v1028151, v1028152, v1028153, v1028154, v1028155, v1028156, v1028157, v1028158, v1028159, v1028160,
    v1028161, v1028162, v1028163, v1028164, v1028165, v1028166, v1028167, v1028168, v1028169, v1028170,
    v1028171, v1028172, v1028173, v1028174, v1028175, v1028176, v1028177, v1028178, v1028179, v1028180,
    v1028181, v1028182, v1028183, v1028184, v1028185, v1028186, v1028187, v1028188, v1028189, v1028190,
    v1028191, v1028192, v1028193, v1028194, v1028195, v1028196, v1028197, v1028198, v1028199, v1028200
from raw_pnadc_microdata
anti join rejects using (row_id)
left join state_codes using (state_id)
left join clean_pnadc_deflators using (year, quarter, state_id)
