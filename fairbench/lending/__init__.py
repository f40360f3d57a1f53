"""The lender's questions: how do the groups fare today, and is there a fairer model?"""
