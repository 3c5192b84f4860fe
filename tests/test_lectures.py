"""Every number that R printed in the five lectures, to its last digit."""

from decimal import Decimal

import numpy as np
import pytest

import glmlab as gl


def assert_printed(values, printed):
    values, texts = np.ravel(values), printed.split()
    assert len(values) == len(texts)
    for value, text in zip(values, texts, strict=True):
        half_a_digit = 10.0 ** Decimal(text).as_tuple().exponent / 2
        assert abs(value - float(text)) <= half_a_digit * (1 + 1e-9), (value, text)


def assert_shows(output, lines):
    shown = [line.split() for line in str(output).splitlines()]
    for line in lines.strip().splitlines():
        assert line.split() in shown, f"{line}\n\n{output}"


def test_icu(engine):
    icu = gl.datasets.load("icu_grouped")
    formula = "I(morti/ni) ~ cleta + causa + coscienza"
    fit = gl.glm(formula, icu, "binomial", weights="ni", engine=engine)
    assert_shows(
        fit.summary(),
        """
        (Intercept) -3.7845 0.6530 -5.796 6.81e-09 ***
        cleta 1.0489 0.4180 2.509 0.01210 *
        causa 1.6285 0.5696 2.859 0.00425 **
        coscienza 1.7955 0.3990 4.500 6.79e-06 ***
        Null deviance: 41.8993 on 7 degrees of freedom
        Residual deviance: 7.6479 on 4 degrees of freedom
        AIC: 32.681
        Number of Fisher Scoring iterations: 4
        """,
    )
    null = fit.update(". ~ 1")
    assert_shows(
        null.summary(),
        """
        (Intercept) -1.3863 0.1768 -7.842 4.43e-15 ***
        Null deviance: 41.899 on 7 degrees of freedom
        Residual deviance: 41.899 on 7 degrees of freedom
        AIC: 60.933
        Number of Fisher Scoring iterations: 5
        """,
    )
    assert_printed(gl.odds_ratios(fit)["estimate"][["cleta", "causa"]], "2.854587 5.096361")
    for test in (gl.lrt(fit), gl.lrt(null, fit)):
        assert_printed([test.statistic, test.df, test.p_value], "34.25145 3 1.753225e-07")
    assert_printed(2 * (fit.loglik - null.loglik), "34.25145")
    assert_printed((fit.fitted >= 0.5) * icu["ni"], "0 0 0 0 0 0 0 11")
    found = gl.classify(fit)
    assert (found.tp, found.fp, found.fn, found.tn) == (6, 5, 34, 155)
    assert_printed([found.accuracy, found.sensitivity, found.specificity], "0.805 0.15 0.96875")


def test_icu_rows_group_into_the_table(lecture_data):
    icu = lecture_data("icu")
    table = gl.group(icu.assign(cleta=icu["eta"] >= 70), "stato", ["cleta", "causa", "coscienza"])
    assert table["successes"].tolist() == [0, 0, 9, 13, 0, 5, 7, 6]
    assert table["failures"].tolist() == [25, 6, 64, 19, 15, 5, 21, 5]


def test_crabs(lecture_data, engine):
    crabs = lecture_data("crabs")
    fit = gl.glm("Satellites ~ Width + Dark + GoodSpine", crabs, "poisson", engine=engine)
    assert_shows(
        fit.summary(),
        """
        (Intercept) -2.820088 0.570859 -4.940 7.81e-07 ***
        Width 0.149196 0.020753 7.189 6.52e-13 ***
        Dark -0.265665 0.104972 -2.531 0.0114 *
        GoodSpine -0.002041 0.097990 -0.021 0.9834
        Null deviance: 632.79 on 172 degrees of freedom
        Residual deviance: 560.96 on 169 degrees of freedom
        AIC: 924.25
        Number of Fisher Scoring iterations: 6
        """,
    )
    null = fit.update(". ~ 1")
    assert_shows(
        null.summary(),
        """
        (Intercept) 1.0713 0.0445 24.07 <2e-16 ***
        Residual deviance: 632.79 on 172 degrees of freedom
        AIC: 990.09
        Number of Fisher Scoring iterations: 5
        """,
    )
    assert_printed(gl.rate_ratios(fit)["estimate"].iloc[1:], "1.160901 0.7666962 0.9979615")
    assert_printed([gl.lrt(fit).statistic, gl.lrt(fit).p_value], "71.83453 1.727e-15")
    assert_shows(
        gl.anova(null, fit, test="Chisq"),
        """
        Model 2: Satellites ~ Width + Dark + GoodSpine
        Resid. Df Resid. Dev Df Deviance Pr(>Chi)
        1 172 632.79
        2 169 560.96 3 71.835 1.727e-15 ***
        """,
    )


def test_titanic_passengers(lecture_data, engine):
    titanic = lecture_data("titanic")
    age = gl.glm("Survived ~ Age", titanic, "binomial", engine=engine)
    assert_printed(age.coef, "-0.209188757 -0.008774355")
    at_forty = age.predict({"Age": 40}, "response")
    assert_printed([gl.odds(at_forty), at_forty], "0.571116 0.3635")
    sex = age.update(". ~ Sex")
    assert_printed(sex.coef[["(Intercept)", "Sexmale"]], "1.056589 -2.505126")
    chances = sex.predict({"Sex": ["female", "male"]}, "response")
    assert_printed([chances, gl.odds(chances)], "0.7420382 0.1902269 2.877 0.235")
    assert_printed(gl.group(titanic, "Survived", "Sex").iloc[:, 1:3], "233 81 109 464")
    both = age.update(". ~ . + Pclass", data=titanic.astype({"Pclass": "category"}))
    assert list(both.coef.index) == ["(Intercept)", "Age", "Pclass2", "Pclass3"]
    assert_printed(both.coef, "2.09929535 -0.03946933 -1.03811692 -2.28986274")
    assert_printed(gl.odds_ratios(both)["estimate"].iloc[1:], "0.9612994 0.3541209 0.1012804")


def test_crabs_with_a_satellite(lecture_data, engine):
    crabs = lecture_data("crabs_agresti")
    fit = gl.glm("I(sat > 0) ~ weight + factor(spine)", crabs, "binomial", engine=engine)
    assert_printed(fit.coef, "-3.65268080 1.78814346 -0.29967472 0.07082751")
    chances = fit.predict({"weight": [4.1, 2.8], "spine": [3, 1]}, "response")
    assert_printed([gl.odds(chances), chances], "42.50 3.87 0.977 0.795")


def test_framingham(lecture_data, engine):
    columns = ["totChol", "TenYearCHD", "age", "BMI", "cigsPerDay", "heartRate"]
    heart = lecture_data("framingham")[columns].dropna()
    fit = gl.glm("TenYearCHD ~ age", heart, "binomial", engine=engine)
    assert fit.nobs == 4142
    table = gl.tidy(fit).set_index("term")
    assert_printed(table, "-5.661 0.290 -19.526 0.000 0.076 0.005 14.198 0.000")
    assert_printed(
        gl.augment(fit).head(6),
        """
        0 39 -2.68 -0.363 0.000472 0.891 0.0000161 -0.363
        0 46 -2.15 -0.469 0.000330 0.891 0.0000192 -0.469
        0 48 -2.00 -0.504 0.000295 0.891 0.0000200 -0.504
        1 61 -1.01  1.62  0.000730 0.891 0.000999   1.62
        0 46 -2.15 -0.469 0.000330 0.891 0.0000192 -0.469
        0 43 -2.38 -0.421 0.000393 0.891 0.0000182 -0.421
        """,
    )
    assert_printed(fit.predict().head(6), "-2.685 -2.150 -1.998 -1.006 -2.150 -2.379")
    assert_printed(fit.predict(heart, "response").head(6), "0.064 0.104 0.119 0.268 0.104 0.085")
    with pytest.raises(gl.GlmlabError, match="Did you mean 'newdata'"):
        fit.predict(new_data=heart)


def test_challenger(engine):
    launches = gl.datasets.load("challenger")
    fit = gl.glm("Failure ~ LaunchT", launches, "binomial", engine=engine)
    assert_shows(
        fit.summary(show_residuals=True),
        """
        -1.2125 -0.8253 -0.4706 0.5907 2.0512
        (Intercept) 10.87535 5.70291 1.907 0.0565 .
        LaunchT -0.17132 0.08344 -2.053 0.0400 *
        """,
    )
    assert_printed(fit.residuals().median(), "-0.4705")
    assert_printed(fit.predict({"LaunchT": 30}, "response"), "0.9967819")
    rows = gl.loglik_at(fit, fit.coef)["loglik"]
    assert_printed(
        [rows.sum(), *rows.iloc[[0, 3, 11, 23]]], "-11.5152 -0.1536 -0.7351 -1.4002 -0.0485"
    )
    pooled_t_test = gl.glm("LaunchT ~ Failure", launches, "gaussian", engine=engine)
    assert_printed(pooled_t_test.summary()["p_value"]["Failure"], "0.0156")


def test_stillbirth(engine):
    data = gl.datasets.load("stillbirth")
    fit = gl.glm("cbind(N_sb, N_fetus - N_sb) ~ Concentration", data, "binomial", engine=engine)
    found = [*fit.coef, fit.null_deviance, fit.deviance, fit.aic]
    assert_printed(found, "-3.2479337 0.0063891 259.1073 5.7775 35.204")


def test_titanic_table(engine):
    table = gl.datasets.load("titanic_grouped")
    terms = "Class + Sex + Age + Class:Sex + Class:Age"
    outcomes = table.melt(["Class", "Sex", "Age"], ["No", "Yes"], "Survived", "Freq")
    with pytest.warns(gl.GlmlabWarning, match="separation by 'Age', 'Class:Age'"):
        weighted = gl.glm(
            f"Survived ~ {terms}", outcomes, "binomial", weights="Freq", engine=engine
        )
        grouped = gl.glm(f"cbind(Yes, No) ~ {terms}", table, "binomial", engine=engine)
    assert_shows(
        weighted.summary(),
        """
        Coefficients: (1 not defined because of singularities)
        (Intercept) 3.55535 0.50709 7.011 2.36e-12 ***
        Class2nd -1.73827 0.58870 -2.953 0.00315 **
        Class3rd -3.77275 0.52878 -7.135 9.69e-13 ***
        ClassCrew -1.65823 0.80030 -2.072 0.03826 *
        SexMale -4.28298 0.53213 -8.049 8.36e-16 ***
        AgeChild 15.28493 392.50617 0.039 0.96894 !
        Class2nd:SexMale 0.06801 0.67120 0.101 0.91929
        Class3rd:SexMale 2.89768 0.56364 5.141 2.73e-07 ***
        ClassCrew:SexMale 1.13608 0.82048 1.385 0.16616
        Class2nd:AgeChild 2.19967 520.81278 0.004 0.99663 !
        Class3rd:AgeChild -14.94702 392.50626 -0.038 0.96962 !
        Number of Fisher Scoring iterations: 13
        """,
    )
    assert_printed([grouped.coef["AgeChild"], grouped.iterations], "22.76 21")
    assert_printed(
        grouped.fitted,
        """0.97222222 1.00000000 0.32571429 1.00000000 0.86021505 1.00000000 0.08333333 1.00000000
        0.44586174 0.53009073 0.16760349 0.22014973 0.86956522 0.22273782""",
    )


def test_myopia(lecture_data, engine):
    fit = gl.glm("MYOPIC ~ SPHEQ", lecture_data("myopia"), "binomial", engine=engine)
    assert_shows(
        fit.summary(show_residuals=True),
        """
        -1.6435 -0.4533 -0.2681 -0.1029 3.1602
        (Intercept) 0.05397 0.20675 0.261 0.794
        SPHEQ -3.83310 0.41837 -9.162 <2e-16 ***
        Null deviance: 480.08 on 617 degrees of freedom
        Residual deviance: 337.34 on 616 degrees of freedom
        AIC: 341.34
        Number of Fisher Scoring iterations: 6
        """,
    )
    assert_printed(fit.predict({"SPHEQ": 0.0}, "response"), "0.51349")


def test_default(engine):
    balance = gl.glm("default ~ balance", gl.datasets.load("default"), "binomial", engine=engine)
    student, full = balance.update(". ~ student"), balance.update(". ~ . + income + student")
    assert_shows(
        balance.summary(show_residuals=True),
        """
        -2.2697 -0.1465 -0.0589 -0.0221 3.7589
        (Intercept) -1.065e+01 3.612e-01 -29.49 <2e-16 ***
        balance 5.499e-03 2.204e-04 24.95 <2e-16 ***
        Null deviance: 2920.6 on 9999 degrees of freedom
        Residual deviance: 1596.5 on 9998 degrees of freedom
        AIC: 1600.5
        Number of Fisher Scoring iterations: 8
        """,
    )
    assert_shows(
        student.summary(show_residuals=True),
        """
        -0.2970 -0.2970 -0.2434 -0.2434 2.6585
        (Intercept) -3.50413 0.07071 -49.55 < 2e-16 ***
        studentYes 0.40489 0.11502 3.52 0.000431 ***
        Residual deviance: 2908.7 on 9998 degrees of freedom
        AIC: 2912.7
        Number of Fisher Scoring iterations: 6
        """,
    )
    assert_shows(
        full.summary(show_residuals=True),
        """
        -2.4691 -0.1418 -0.0557 -0.0203 3.7383
        (Intercept) -1.087e+01 4.923e-01 -22.080 < 2e-16 ***
        balance 5.737e-03 2.319e-04 24.738 < 2e-16 ***
        income 3.033e-06 8.203e-06 0.370 0.71152
        studentYes -6.468e-01 2.363e-01 -2.738 0.00619 **
        Residual deviance: 1571.5 on 9996 degrees of freedom
        AIC: 1579.5
        Number of Fisher Scoring iterations: 8
        """,
    )
    assert_printed(
        np.vstack([fit.summary().to_frame() for fit in (balance, student, full)]),
        """
        -10.6513306 0.3611574 -29.49221 0.0000000   0.0054989 0.0002204 24.95309 0.0000000
        -3.5041278 0.0707130 -49.554219 0.0000000   0.4048871 0.1150188 3.520181 0.0004313
        -10.8690452 0.4922555 -22.080088 0.0000000  0.0057365 0.0002319 24.737563 0.0000000
        0.0000030 0.0000082 0.369815 0.7115203      -0.6467758 0.2362525 -2.737646 0.0061881
        """,
    )
    assert_printed(
        balance.predict({"balance": [1000, 2000]}, "response"), "0.005752145 0.585769370"
    )
    assert_printed(student.predict({"student": ["Yes", "No"]}, "response"), "0.04313859 0.02919501")
