name: sales
profile: sales
