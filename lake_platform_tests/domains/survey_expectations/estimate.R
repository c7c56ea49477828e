# Writes from_r_survey.csv; generated.py has the command. Last run with R 4.5.3 and survey 4.5.
suppressMessages(library(survey))
options(survey.lonely.psu = "adjust", survey.adjust.domain.lonely = TRUE, warn = -1)

folder <- commandArgs(TRUE)[1]
widths <- read.table(file.path(folder, "widths.txt"))
people <- read.fwf(file.path(folder, "records.txt"), widths$V2, col.names = widths$V1,
                   na.strings = c("", "."), strip.white = TRUE)
people <- transform(people,
  population = 1, employed = as.numeric(VD4002 %in% 1),
  unemployment_rate = as.numeric(VD4002 == 2), participation_rate = as.numeric(VD4001 == 1),
  mean_income = VD4019, mean_hours = VD4035, mean_schooling_years = VD3005)

designs <- list(
  bootstrap = svrepdesign(data = people, weights = ~V1028, type = "bootstrap",
                          repweights = "V1028[0-9]+", mse = TRUE),
  linearization = svydesign(ids = ~UPA, strata = ~Estrato, weights = ~V1028, data = people,
                            nest = TRUE))
places <- with(people, list(brasil = TRUE, norte = UF < 20, rondonia = UF == 11,
                            "sao paulo" = UF == 35))
groups <- with(people, list(all = TRUE, adult_women = V2007 == 2 & V2009 >= 20 & V2009 <= 40,
                            amarela = V2010 == 3))

cat("method,geography,population_group,indicator,estimate,standard_error,ci_low,ci_high,upas\n")
for (method in names(designs)) for (place in names(places)) for (group in names(groups)) {
  for (indicator in tail(names(people), 7)) {
    chosen <- places[[place]] & groups[[group]] & !is.na(people[[indicator]])
    if (!any(chosen)) next
    statistic <- if (indicator %in% c("population", "employed")) svytotal else svymean
    found <- statistic(reformulate(indicator), designs[[method]][chosen, ])
    figures <- sprintf("%.12g", c(coef(found), SE(found), confint(found)))
    cat(method, place, group, indicator, figures, length(unique(people$UPA[chosen])), sep = ",")
    cat("\n")
  }
}
